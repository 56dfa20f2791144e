"""The display of `gexplore explore`."""

import time
from typing import Any

from rich.live import Live
from rich.text import Text

from gexplore.api.episodes import explore
from gexplore.base.text import printable
from gexplore.cli.summary import console
from gexplore.worlds.world import Playground

_FRAME_SECONDS = 0.05
_ANIMATED_STEPS = 200


def show_exploration(world: str, **settings: Any) -> int:
    """The first episode is shown: as it goes in a terminal, and as it ended otherwise."""
    screen, first = console(), list[Playground]()

    def picture(ground: Playground) -> Text:
        drawn = printable(ground.picture(), keep_lines=True)
        is_plain = screen.options.ascii_only
        return Text(drawn.translate(str.maketrans("█░", "#.")) if is_plain else drawn)

    def show(ground: Playground, episode: int, step: int) -> None:
        if episode:
            return
        first[:] = [ground]
        if not screen.is_terminal:
            screen.print(f"step {step}: {ground.count} covered")
        elif step < _ANIMATED_STEPS:
            live.update(picture(ground), refresh=True)
            time.sleep(_FRAME_SECONDS)

    with Live(console=screen, auto_refresh=False, transient=True) as live:
        report = explore(world, on_step=show, **settings)
    for ground in first:
        screen.print(picture(ground), soft_wrap=True)
    for problem in report.problems:
        screen.print(printable(f"{problem.kind} error: {problem.message}"), style="bold red")
        screen.print(*(printable(f"  {action}") for action in problem.actions), sep="\n")
    for origin in report.blocked:
        screen.print(printable(f"Blocked: requests to {origin}"), style="yellow")
    plural = "s" * (report.episodes != 1)
    what = "of the actions seen" if settings["url"] else f"over {report.episodes:,} episode{plural}"
    screen.print(
        f"{report.mean_covered:.4g} covered, {report.mean_coverage:.1%} {what}", style="bold"
    )
    return int(bool(report.problems))
