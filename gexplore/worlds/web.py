"""A live web app, driven through Chromium, as a graph of screens.

A screen is a path and the controls on it, with numbers left out. The browser's proxy is a port of
ours on which nothing listens, and only the app's origin goes round it. Unlike routing each request,
that also holds for redirects, sockets and workers.
"""

import contextlib
import ipaddress
import re
import shutil
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from gexplore.base.errors import TargetError, UsageError
from gexplore.worlds.app import Control
from gexplore.worlds.unknown import RESTART, State

_MAX_CONTROLS, _PATIENCE_MS, _SETTLING_MS = 60, 5000, 60
_CONTROLS = (
    "a[href], button, input[type=submit], input[type=checkbox], summary, [role=button], [onclick]"
)
_DESCRIBE = """controls => controls.map(control => ({
    text: (control.innerText || control.value || control.ariaLabel || control.name || "").trim(),
    tag: control.type === "checkbox" ? "checkbox" : control.tagName.toLowerCase(),
    isSubmit: control.type === "submit" && !!control.form,
    inMenu: !!control.closest("nav, header, footer"),
    isOpen: control.checkVisibility() && !control.disabled && (control.tagName !== "A"
        || control.origin === location.origin || control.protocol === "javascript:"),
}))"""
_FILL = """control => {
    const examples = {email: "ann@example.org", number: "7", date: "2021-03-04", time: "12:30",
                      url: location.origin, tel: "5550100", password: "Example-7-pass"};
    const typed = "textarea, input:not([type=file], [type=hidden], [type=submit])";
    for (const field of control.form?.elements ?? []) {
        if (field.type === "checkbox" || field.type === "radio") field.checked ||= field.required;
        else if (field.matches("select") && !field.value) field.selectedIndex = 1;
        else if (field.matches(typed) && !field.value) {
            // Past a framework's own setter, so that it notices the change.
            const {set} = Object.getOwnPropertyDescriptor(field.constructor.prototype, "value");
            set.call(field, examples[field.type] ?? "example");
        }
        for (const kind of ["input", "change"])
            field.dispatchEvent(new Event(kind, {bubbles: true}));
    }
}"""


@dataclass(frozen=True, slots=True)
class Problem:
    kind: str  # "script" or "server"
    message: str
    actions: tuple[str, ...]  # since the app was last opened afresh


def check_address(url: str, allow_remote: bool) -> None:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it must begin with http:// or https:// and a host")
    except ValueError as error:
        raise UsageError(f"--url {url}: {error}") from None
    is_loopback = parts.hostname == "localhost"
    with contextlib.suppress(ValueError):
        is_loopback = ipaddress.ip_address(parts.hostname).is_loopback
    if not (is_loopback or allow_remote):
        raise UsageError(
            f"{parts.hostname} is not a loopback address. Exploring submits forms and presses "
            "every button, so pass --allow-remote only for an app that is yours to break."
        )


@contextlib.contextmanager
def opened(url: str) -> Iterator["WebApp"]:
    try:
        from playwright import sync_api
    except ImportError:
        raise UsageError(
            "--url needs Playwright. In gexplore's folder, run: pip install '.[web]'"
        ) from None
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in str(parts.hostname) else parts.hostname
    port, sockets = (443, "wss") if parts.scheme == "https" else (80, "ws")
    passed = ";".join(
        f"{scheme}://{host}:{parts.port or port}" for scheme in (parts.scheme, sockets)
    )
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with socket.socket() as nowhere, sync_api.sync_playwright() as playwright:
        nowhere.bind(("127.0.0.1", 0))
        flags = [f"--proxy-server=127.0.0.1:{nowhere.getsockname()[1]}"]
        flags += [f"--proxy-bypass-list=<-loopback>;{passed}", "--dns-prefetch-disable"]
        flags += ["--force-webrtc-ip-handling-policy=disable_non_proxied_udp"]
        try:
            browser = playwright.chromium.launch(executable_path=found, args=flags)
        except sync_api.Error as error:
            said = error.message.partition("\n")[0]
            raise UsageError(
                f"Cannot start Chromium: {said}\nInstall it, or run `playwright install chromium`."
            ) from None
        with contextlib.closing(browser):
            yield WebApp(browser, url, sync_api.Error)


class WebApp:
    can_restart = True

    def __init__(self, browser: Any, url: str, error: type[Exception]) -> None:
        self.problems: dict[tuple[str, str], Problem] = {}
        self.blocked: dict[str, None] = {}
        self.titles: dict[State, str] = {}
        self._browser, self._url, self._error = browser, url, error
        self._page: Any = None
        self._controls: dict[State, list[tuple[str, Control]]] = {}
        self._trail: list[str] = []

    def labels(self, state: State) -> Sequence[int]:
        return [look for _, look in self._controls[state]]

    def way_back(self, state: State, action: int) -> None:
        return None

    def go(self, state: State | None, action: int) -> State:
        if action == RESTART:
            self._restart()
        else:
            name, look = self._controls[state][action]
            self._trail.append(f"{'fill and submit' if look == Control.FORM else 'click'} {name}")
            with contextlib.suppress(self._error, KeyError):  # it may have gone, or be covered
                control = self._page.locator(_CONTROLS).nth(self._read()[name][0])
                if look == Control.FORM:
                    control.evaluate(_FILL)
                control.evaluate("control => control.removeAttribute('target')")
                control.click(timeout=1000)
        return self._state()

    def _restart(self) -> None:
        if self._page:
            self._page.context.close()
        self._page = page = self._browser.new_context(accept_downloads=False).new_page()
        page.set_default_timeout(_PATIENCE_MS)
        page.on("pageerror", lambda error: self._note("script", str(error.message)))
        page.on("response", self._check_reply)
        page.on("requestfailed", self._check_failure)
        page.on("dialog", lambda dialog: dialog.accept())
        self._trail = [f"open {self._url}"]
        try:
            page.goto(self._url)
        except self._error as error:
            said = str(error).partition("\n")[0]
            raise TargetError(f"Cannot open {self._url}: {said}") from None

    def _check_reply(self, reply: Any) -> None:
        if reply.status >= 500:
            self._note(
                "server", f"{reply.status} for {reply.request.method} {urlsplit(reply.url).path}"
            )

    def _check_failure(self, request: Any) -> None:
        if "PROXY" in str(request.failure):
            self.blocked["{}://{}".format(*urlsplit(request.url))] = None

    def _note(self, kind: str, message: str) -> None:
        problem = Problem(kind, message[:300], tuple(self._trail))
        known = self.problems.setdefault(key := (kind, _without_numbers(problem.message)), problem)
        self.problems[key] = min(known, problem, key=lambda each: len(each.actions))

    def _read(self) -> dict[str, tuple[int, Control]]:
        """The first control of each name: its place in the page, and its look."""
        controls: dict[str, tuple[int, Control]] = {}
        for at, control in enumerate(self._page.locator(_CONTROLS).evaluate_all(_DESCRIBE)):
            if control["isOpen"] and len(controls) < _MAX_CONTROLS:
                name = f'{control["tag"]} "{_without_numbers(control["text"][:40])}"'
                controls.setdefault(name, (at, _look(control)))
        return controls

    def _state(self) -> State:
        controls: dict[str, tuple[int, Control]] = {}
        for _ in range(3):  # a navigation may cut a reading short
            with contextlib.suppress(self._error):
                self._page.wait_for_timeout(_SETTLING_MS)
                self._page.wait_for_load_state()
                controls = self._read()
                break
        here = urlsplit(self._page.url)
        is_inside = here.scheme in ("http", "https")
        path = _without_numbers(here.path + f"#{here.fragment}" * bool(here.fragment))
        state = (path, frozenset(controls)) if is_inside else ("(outside)", frozenset())
        self._controls.setdefault(state, [(name, controls[name][1]) for name in sorted(state[1])])
        self.titles[state] = state[0]
        return state


def _without_numbers(text: str) -> str:
    return re.sub(r"\b[0-9a-f-]{16,}\b|\d+", "#", text)


def _look(control: dict[str, Any]) -> Control:
    text = control["text"].lower()
    looks = {
        Control.BACK: re.search(r"\b(back|cancel|close|previous)\b", text),
        Control.HOME: re.search(r"\b(home|log ?out|sign out)\b", text),
        Control.FORM: control["isSubmit"],
        Control.TOGGLE: control["tag"] == "checkbox",
        Control.MENU: control["inMenu"],
        Control.LINK: control["tag"] == "a",
    }
    return next((look for look, fits in looks.items() if fits), Control.BUTTON)
