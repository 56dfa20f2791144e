"""Learning curves, as a picture that needs no plotting library."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

_COLOURS = ("#1a7f37", "#0969da", "#bf3989", "#9a6700")
_SMOOTHING = 5  # rounds


def to_svg(rounds: Sequence[Mapping[str, Any]]) -> bytes:
    parts = ['<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 440" font-size="12">']
    parts.append('<rect width="700" height="440" fill="white"/>')
    for bottom, measure in ((200, "loss"), (410, "coverage")):
        known = [round for round in rounds if round[measure] is not None]
        values = [0, *(round[measure] for round in known)]
        low, high = min(values), max(values) or 1
        parts.append(f'<path d="M50 {bottom - 170}V{bottom}H690" fill="none" stroke="#999"/>')
        parts.append(f'<text x="4" y="{bottom - 180}">{measure}, by round</text>')
        parts.append(f'<text x="4" y="{bottom - 160}">{high:.2f}</text>')
        parts.append(f'<text x="4" y="{bottom}">{low:.2f}</text>')
        for index, (phase, group) in enumerate(groupby(known, lambda round: round["phase"])):
            run, colour = list(group), _COLOURS[index % len(_COLOURS)]
            xs = [50 + 640 * (round["number"] - 1) / round["total"] for round in run]
            recent = (run[max(at - _SMOOTHING, 0) : at] for at in range(1, len(run) + 1))
            means = (fmean(round[measure] for round in some) for some in recent)
            ys = (bottom - 170 * (mean - low) / (high - low) for mean in means)
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
            parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
            parts.append(
                f'<text x="{50 + 110 * index}" y="{bottom + 16}" fill="{colour}">{phase}</text>'
            )
    return "\n".join([*parts, "</svg>"]).encode()
