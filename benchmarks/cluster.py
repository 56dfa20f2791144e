"""A Ray cluster of two nodes with one CPU each, which talks to nothing but loopback."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# In a process of its own, as Ray reads its settings on import and takes over signals.
_KEEPER = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
second = cluster.add_node()
print(cluster.address, flush=True)
for line in sys.stdin:
    cluster.remove_node(second, allow_graceful=False)
cluster.shutdown()
"""


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.temporary = folder
        self.variables = {  # for its nodes, and for whatever joins it
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that reporting is off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use loopback alone
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.urandom(16).hex(),
        }
        # With no such file, Ray asks the clouds' metadata services where it is, reporting or not.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.keeper = subprocess.Popen(
            [sys.executable, "-c", _KEEPER],
            cwd=folder,
            env={**os.environ, **self.variables, "HOME": str(folder), "TMPDIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.keeper.stdout
        self.address = self.keeper.stdout.readline().strip()
        assert self.address.startswith("127.0.0.1:")

    def kill_second_node(self) -> None:
        print(file=self.keeper.stdin, flush=True)


@contextlib.contextmanager
def loopback_cluster() -> Iterator[Cluster]:
    # A short path, as Ray puts sockets in it.
    with tempfile.TemporaryDirectory(prefix="r", ignore_cleanup_errors=True) as folder:
        cluster = Cluster(Path(folder))
        with cluster.keeper:
            yield cluster
