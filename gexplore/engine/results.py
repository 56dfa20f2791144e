"""What a campaign has to say, as plain records."""

from dataclasses import dataclass, field

from gexplore.base.text import printable


@dataclass(frozen=True, slots=True)
class Step:
    step: int
    seconds: float  # these three are totals so far
    executions: int
    covered: int
    reward: float  # the fraction of all branches that this step was first to cover


@dataclass(frozen=True, slots=True)
class Frame:
    file: str
    line: int
    function: str


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str  # "exception", "crash", "hang" or "memory"
    exception: str  # its class, or the signal; empty for a hang
    message: str
    location: str
    call: str
    input: str  # the file that holds it
    traceback: tuple[Frame, ...]  # the user's frames alone, outermost first
    status: str  # in a fresh process: "confirmed", "flaky", or "unconfirmed" if time ran out
    accepted: bool = False  # it is in the baseline
    doubt: str = ""  # why it is among a report's `doubtful`, and not its `findings`

    @property
    def headline(self) -> str:
        what = self.exception if self.kind == "exception" else f"{self.kind} {self.exception}"
        return printable(f"{what.strip()} at {self.location}")


@dataclass(frozen=True, slots=True)
class Gap:
    file: str
    line: int
    reason: str
    branches: int  # about how many lie behind it


@dataclass(frozen=True, slots=True)
class Figure:
    covered: int
    total: int
    tool: str = "gexplore"  # that counted

    @property
    def percent(self) -> float:
        return 100 * self.covered / self.total if self.total else 100.0


@dataclass(frozen=True, slots=True)
class FunctionCoverage:
    file: str
    line: int
    name: str
    called: bool
    covered: int
    total: int


@dataclass(slots=True)
class NetworkShare:
    decisions: int = 0
    executions: int = 0
    branches_first_covered: int = 0
    seconds: float = 0.0  # spent deciding


@dataclass(frozen=True, slots=True)
class Progress:
    """A campaign under way, after one of its steps."""

    step: Step
    total: int
    findings: tuple[Finding, ...]


@dataclass(frozen=True, slots=True)
class Report:
    executions: int
    seconds: float
    covered: int
    total: int
    findings: list[Finding]
    doubtful: list[Finding]  # calls that fail, but that their author may not support
    functions: list[FunctionCoverage]
    gaps: list[Gap]
    protection: str
    blocked: list[tuple[str, str]]  # action and subject
    notes: list[str]  # entry points and stored files that were passed over, and why
    policy: str = ""  # these four are empty for a replay
    seed: int | None = None
    steps: list[Step] = field(default_factory=list)
    network: NetworkShare = field(default_factory=NetworkShare)
    triage_executions: int = 0  # for shrinking and confirming; not part of `executions`
    interrupted: bool = False
    standard_coverage: Figure | None = None  # from a replay under coverage.py or gcov

    @property
    def percent(self) -> float:
        return Figure(self.covered, self.total).percent

    @property
    def new_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.accepted]
