"""Workers on Ray nodes, as a pool sees them. Each has an actor, which outlives its crashes."""

import contextlib
import os
import queue
import threading
from collections.abc import Iterator
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from gexplore.base.errors import UsageError
from gexplore.cluster.connection import connected, node_errors
from gexplore.cluster.host import LAST_WORDS, Host
from gexplore.cluster.parcel import Parcel
from gexplore.engine.link import Launch, Message, Patience
from gexplore.engine.pool import Pool


@contextlib.contextmanager
def spread(pool: Pool, address: str, jobs: int | None) -> Iterator[None]:
    """Move a pool that has loaded its target to the cluster."""
    parcel = Parcel()
    program = parcel.add_program(pool.program, pool.known.atlas.paths)
    with connected(address) as cpus:
        hosts = _Hosts(ray.put(parcel), ray.put(program), jobs or cpus)
        pool.move(lambda _, launch: _RemoteWorker(hosts, launch), jobs or cpus)
        try:
            yield
        finally:
            pool.close()
            hosts.close()


class _Hosts:
    def __init__(self, parcel: Any, program: Any, count: int) -> None:
        self.cargo = parcel, program
        self.free: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.threads: list[threading.Thread] = []
        self._kind = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(Host)
        self._all: list[Any] = []
        self._is_closed = False
        for _ in range(count):
            self.free.put(self.new())

    def new(self) -> Any:
        """It waits until some node has a free CPU."""
        if self._is_closed:
            return None
        self._all.append(host := self._kind.remote())
        return host

    def close(self) -> None:
        self._is_closed = True
        for host in self._all:
            ray.kill(host)
        for thread in self.threads:
            thread.join(5)


class _RemoteWorker:
    """A thread talks to the actor, and writes a byte to a pipe for each message."""

    def __init__(self, hosts: _Hosts, launch: Launch) -> None:
        self.runs = 0
        self._patience, self._is_closed = Patience({}, False), False
        self._batches: queue.SimpleQueue[tuple[Any, Any] | None] = queue.SimpleQueue()
        self._messages: queue.SimpleQueue[tuple[Message | Exception, int]] = queue.SimpleQueue()
        self._bell, self._rope = os.pipe()
        thread = threading.Thread(target=self._relay, args=(hosts, launch), daemon=True)
        hosts.threads = [*filter(threading.Thread.is_alive, hosts.threads), thread]
        thread.start()

    def fileno(self) -> int:
        return self._bell

    def begin(self, jobs: list[Any], shared: list[Any]) -> None:
        self.runs = 0
        self._batches.put((jobs, shared))

    def receive(self) -> Message | None:
        os.read(self._bell, 1)
        message, self.runs = self._messages.get()
        if isinstance(message, Exception):
            raise message
        if message[:1] == ("refused",):
            return ("refused", f"On a Ray node: {message[1]}")
        return message or None

    def tick(self, patience: Patience) -> Message | None:
        self._patience = patience
        return None

    def close(self) -> None:
        self._is_closed = True
        self._batches.put(None)
        os.close(self._bell)

    def _relay(self, hosts: _Hosts, launch: Launch) -> None:
        host = hosts.free.get()
        variables = {n: os.environ[n] for n in launch.settings.allow.env if n in os.environ}
        try:
            with node_errors():
                ray.get(host.launch.remote(*hosts.cargo, launch, variables))
                self._converse(host, None)
                while batch := self._batches.get():
                    self._converse(host, batch)
        except RayError as error:
            if isinstance(error, RayActorError) and error.actor_init_failed:
                self._post(UsageError(f"Install gexplore on every Ray node. One says: {error}"))
            else:
                self._post(error if isinstance(error, RayTaskError) else ("lost",))
            ray.kill(host)
            host = hosts.new()
        except Exception as error:
            self._post(error)
        finally:
            hosts.free.put(host)
            os.close(self._rope)

    def _converse(self, host: Any, batch: tuple[Any, Any] | None) -> None:
        messages: list[Message] = []
        while not (self._is_closed or (messages and messages[-1][0] in LAST_WORDS)):
            patience = self._patience._replace(timeouts=dict(self._patience.timeouts))
            messages, runs = ray.get(host.exchange.remote(batch, patience))
            batch = None
            for message in messages or [()]:
                self._post(message, runs)

    def _post(self, message: Message | Exception, runs: int = 0) -> None:
        self._messages.put((message, runs))
        with contextlib.suppress(BrokenPipeError):
            os.write(self._rope, b"!")
