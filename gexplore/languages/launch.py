"""What starting a worker takes, whatever the target's language."""

from pathlib import Path

PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git", "compile_commands.json")
_PACKAGE = Path(__file__).resolve().parents[1]
# Loads gexplore by its path, so that nothing else from our environment is on the target's path.
_BOOTSTRAP = """\
import sys
if sys.version_info < (3, 11):
    sys.exit("gexplore needs Python 3.11 or later, and this is " + sys.version.split()[0])
sys.path[:] = filter(None, sys.path)
package = sys.modules["gexplore"] = type(sys)("gexplore")
package.__path__ = [sys.argv[1]]
from gexplore.worker.main import main
for name in [name for name in sys.modules if name.partition(".")[0] == "gexplore"]:
    del sys.modules[name]
main(*map(int, sys.argv[2:]))
"""


def worker_command(interpreter: str) -> list[str]:
    return [interpreter, "-c", _BOOTSTRAP, str(_PACKAGE)]


def project_root(start: Path) -> Path:
    """The nearest folder with a project's files in it, short of the user's home."""
    for folder in (start, *start.parents):
        if Path.home().resolve().is_relative_to(folder):
            break
        if any((folder / marker).exists() for marker in PROJECT_MARKERS):
            return folder
    return start
