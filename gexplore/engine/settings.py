"""What a caller can choose about a campaign."""

from collections.abc import Sequence
from dataclasses import dataclass

from gexplore.base.errors import UsageError


@dataclass(frozen=True, slots=True)
class Allow:
    """What a target may do beyond its scratch folder. By default, nothing."""

    read: Sequence[str] = ()
    write: Sequence[str] = ()
    env: Sequence[str] = ()
    network: bool = False
    subprocess: bool = False
    uncontained: bool = False  # C functions may be called on a kernel that cannot contain them


@dataclass(frozen=True, slots=True)
class WorkerSettings:
    harness: bool = False
    allow: Allow = Allow()
    timeout: float = 1.0  # seconds for one call
    memory_mb: int = 1024  # beyond what importing the target took
    max_length: int = 4096
    dictionary: tuple[bytes, ...] = ()
    hash_seed: int = 0
    mirror: str = ""  # for these three, see `Setup`
    coverage_home: str = ""
    coverage_files: tuple[str, ...] = ()
    use_cache: bool = True  # off for programs that are generated and thrown away
    use_kernel: bool = True  # off only to test the audit hooks alone


@dataclass(frozen=True, slots=True)
class Budget:
    """The campaign ends at the first limit reached; with none, when it has stalled."""

    seconds: float | None = None
    runs: int | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if any(
            limit is not None and not limit > 0 for limit in (self.seconds, self.runs, self.steps)
        ):
            raise UsageError("A budget must be more than zero.")

    @property
    def is_counted(self) -> bool:
        """Whether to schedule by counts, and not by the clock, so that a seed repeats."""
        return self.runs is not None or self.steps is not None
