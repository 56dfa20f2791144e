"""A small shop with two faults. Run it, and then `gexplore explore app --url` its address."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MENU = '<nav><a href="/">Home</a> <a href="/basket">Basket</a></nav>'
PAGES = {
    "/": '<a href="/teas">Teas</a> <a href="/help">Help</a>',
    "/teas": '<a href="/tea/1">Tea 1</a> <a href="/tea/2">Tea 2</a>',
    "/tea/1": '<button onclick="reviews.open()">Reviews</button> <a href="/teas">Back</a>',
    "/tea/2": '<button onclick="reviews.open()">Reviews</button> <a href="/teas">Back</a>',
    "/help": "<details><summary>Delivery</summary><a href='/zones'>Zones</a></details>",
    "/zones": "We deliver everywhere.",
    "/basket": '<form method="post" action="/order"><input type="email" name="to" required>'
    "<button>Order</button></form>",
}


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._reply(200 if self.path in PAGES else 404, PAGES.get(self.path, "No such page."))

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self._reply(500, "The basket is empty, and nobody thought of that.")

    def _reply(self, status: int, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<!doctype html><title>Shop</title>{MENU}{body}".encode())


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", int(*sys.argv[1:] or [8000])), Shop) as server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()
