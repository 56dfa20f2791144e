"""Join a Ray cluster that is already running. Nothing here starts one."""

import contextlib
import logging
import signal
import socket
import threading
from collections.abc import Iterator
from importlib.util import find_spec

from gexplore.base.errors import GexploreError, UsageError

_CONNECT_SECONDS = 5


def check_address(address: str) -> None:
    """Ray itself would try a wrong one for many minutes."""
    if not find_spec("ray"):
        raise UsageError("--ray needs Ray. In gexplore's folder, run: pip install '.[ray]'")
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 1 << 16) or "/" in host:
        raise UsageError(f"--ray {address}: give the head node's HOST:PORT, or `auto`.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"No Ray cluster answers at {address}: {error}") from None


@contextlib.contextmanager
def connected(address: str) -> Iterator[int]:
    """Gives the cluster's CPUs. A caller that has joined one already stays in it."""
    check_address(address)
    import ray

    with contextlib.ExitStack() as leaving:
        if not ray.is_initialized():
            handler = signal.getsignal(signal.SIGTERM)
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise UsageError(f"Cannot join the Ray cluster at {address}: {error}") from None
            leaving.callback(ray.shutdown)
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, handler)  # Ray's own would exit with no report
        yield max(int(ray.cluster_resources().get("CPU", 0)), 1)


@contextlib.contextmanager
def node_errors() -> Iterator[None]:
    """An error on a node is the user's to put right, unless it is a fault of ours."""
    from ray.exceptions import RayTaskError

    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, GexploreError):
            raise type(error.cause)(f"On a Ray node: {error.cause}") from None
        if "No module named" in str(error):
            said = str(error).strip().rpartition("\n")[2]
            raise UsageError(f"Install gexplore on every Ray node. One says: {said}") from None
        raise
