"""The live view: a coverage bar, the growth curve, the rate and the findings."""

from bisect import bisect_right
from collections import deque

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from gexplore.engine.results import Progress, Step

_REFRESH_SECONDS = 0.2
_CURVE_ROWS, _SHOWN_FINDINGS, _MAX_WIDTH = 4, 5, 72
_BLOCKS = " ▁▂▃▄▅▆▇█"


class LiveView:
    def __init__(self) -> None:
        self._live = Live(Text("Loading the target..."), auto_refresh=False)
        self._live.start(refresh=True)
        self._gains: list[Step] = []
        self._drawn: deque[Step] = deque([Step(0, 0, 0, 0, 0)], maxlen=10)
        self._latest: Progress | None = None

    def show(self, progress: Progress) -> None:
        self._latest = progress
        if progress.step.reward:
            self._gains.append(progress.step)
        if progress.step.seconds - self._drawn[-1].seconds >= _REFRESH_SECONDS:
            self._live.update(self._render(progress), refresh=True)
            self._drawn.append(progress.step)

    def close(self) -> None:
        self._live.update(self._render(self._latest) if self._latest else "")
        self._live.stop()

    def _render(self, progress: Progress) -> RenderableType:
        step, earlier = progress.step, self._drawn[0]
        rate = (step.executions - earlier.executions) / (step.seconds - earlier.seconds or 1)
        width = min(self._live.console.width, _MAX_WIDTH)
        status = f"step {step.step:,}   {step.seconds:.1f} s   {step.executions:,} executions"
        return Group(
            Text(f"{step.covered}/{progress.total} branches", style="bold"),
            ProgressBar(progress.total or 1, step.covered if progress.total else 1, width),
            Text(),  # the bar does not end its line
            Text(self._curve(step, width), style="green"),
            Text(f"{status}   {rate:,.0f}/s"),
            *(
                Text(finding.headline, style="red")
                for finding in progress.findings[-_SHOWN_FINDINGS:]
            ),
        )

    def _curve(self, now: Step, width: int) -> str:
        """Coverage over time, scaled to what has been covered."""
        blocks = " ...::::#" if self._live.console.options.ascii_only else _BLOCKS
        heights = []
        for column in range(1, width + 1):
            count = bisect_right(self._gains, now.seconds * column / width, key=lambda s: s.seconds)
            heights.append(
                8 * _CURVE_ROWS * self._gains[count - 1].covered // now.covered if count else 0
            )
        rows = range(_CURVE_ROWS - 1, -1, -1)
        return "\n".join(
            "".join(blocks[min(max(h - 8 * row, 0), 8)] for h in heights) for row in rows
        )
