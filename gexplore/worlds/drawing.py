"""The screens that a walk has seen, as a picture."""

import html
from collections import Counter
from collections.abc import Mapping

from gexplore.base.text import printable
from gexplore.worlds.unknown import State, Walk, routes

_COLUMN, _ROW, _BOX = 210, 50, (150, 28)


def to_svg(walk: Walk, titles: Mapping[State, str]) -> bytes:
    """Screens stand in columns, by their distance from the first."""
    distances = {route.state: route.distance for route in routes(walk.exits, walk.start, None)}
    filled, spots = Counter[int](), {}
    for state in walk.exits:
        column = distances.get(state, 0)
        spots[state] = (20 + _COLUMN * column, 30 + _ROW * filled[column])
        filled[column] += 1
    size = f"{_COLUMN * (max(filled) + 1)} {_ROW * max(filled.values()) + 40}"
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}" font-size="12">']
    parts.append('<rect width="100%" height="100%" fill="white"/>')
    parts.append(
        '<marker id="tip" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto">'
    )
    parts.append('<path d="M0 0L8 4L0 8z" fill="#777"/></marker>')
    for state, (x, y) in spots.items():
        for to in dict.fromkeys(way for way in walk.exits[state] if way not in (None, state)):
            (x2, y2), middle = spots[to], _BOX[1] // 2
            path = f"M{x + _BOX[0]} {y + middle}L{x2} {y2 + middle}"
            if x2 <= x:
                path = f"M{x + 60} {y}Q{(x + x2) // 2 + 75} {min(y, y2) - 40} {x2 + 90} {y2}"
            parts.append(f'<path d="{path}" fill="none" stroke="#aaa" marker-end="url(#tip)"/>')
    for number, (state, (x, y)) in enumerate(spots.items()):
        title = html.escape(printable(titles.get(state, f"screen {number}"))[:22])
        parts.append(
            f'<rect x="{x}" y="{y}" width="{_BOX[0]}" height="{_BOX[1]}" rx="5" fill="#dbeafe"/>'
        )
        parts.append(f'<text x="{x + 8}" y="{y + 18}">{title}</text>')
    return "\n".join([*parts, "</svg>"]).encode()
