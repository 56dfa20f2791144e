"""An input, spelt one choice at a time. See `tokens` for the grammar."""

from collections.abc import Callable, Iterator
from random import Random

from gexplore.engine.frontier import Tactic
from gexplore.engine.leads import Action, Lead, Outcome, Suggestion
from gexplore.engine.menu.tokens import CONSTANTS, END, FRESH, MAX_EDITS, TOKEN_COUNT, Verb
from gexplore.inputs.shapes import REFUSED, Slot
from gexplore.inputs.values import Edit, Value

_NUMBERS, _TEXTS = (int, float), (str, bytes)
_MAX_RESIZE = 256


class ActionDraft:
    def __init__(self, lead: Lead, on_outcome: Callable[[Outcome], None] | None = None) -> None:
        self._lead, self._staging, self._on_outcome = lead, lead.staging, on_outcome
        self._input = lead.parent.input
        self._edits: list[Edit] = []
        self._used: list[Suggestion] = []
        self._slot: Slot | None = None
        self._operand: tuple[Value] | None = None
        self._is_complete = False

    def copy(self) -> "ActionDraft":
        twin = ActionDraft(self._lead)
        vars(twin).update(vars(self), _edits=[*self._edits], _used=[*self._used])
        return twin

    def legal(self) -> list[int]:
        if self._is_complete:
            return []
        if self._slot is None:
            return list(self._openings()) or [END]
        if self._operand is None:
            slot, known = self._slot, self._staging.suitable
            if (key := (slot.path, slot.shape.kind)) not in known:
                known[key] = [
                    FRESH,
                    *(c for c, value in self._operands(slot) if _suits(value, slot)),
                ]
            return known[key]
        return [verb for verb in Verb if self._edit(self._slot, verb, *self._operand)] or [Verb.SET]

    def allows(self, choice: int) -> bool:
        """Whether an operand or a verb is among `legal()`, without listing them all."""
        assert self._slot is not None
        if self._operand is not None:
            return self._edit(self._slot, Verb(choice), *self._operand) is not None
        operand = dict(self._operands(self._slot)).get(choice, ())
        return choice == FRESH or (operand != () and _suits(operand, self._slot))

    def push(self, choice: int) -> None:
        staging, node = self._staging, choice - TOKEN_COUNT
        if self._slot is not None and self._operand is None:
            self._operand = (self._operand_value(self._slot, choice),)
        elif self._slot is not None and self._operand is not None:
            edit = self._edit(self._slot, Verb(choice), *self._operand)
            self._apply(edit or Edit(self._slot.path, self._slot.value))
            self._slot = self._operand = None
        elif node in staging.slots:
            self._slot = staging.slots[node].within(self._input)
        elif node in staging.suggestions:
            self._used.append(staging.suggestions[node])
            self._apply(staging.suggestions[node].edit)
        else:
            self._is_complete = True

    def action(self) -> Action:
        return Action(self._lead, self._input, Tactic.TRY, tuple(self._used), self._on_outcome)

    def _apply(self, edit: Edit) -> None:
        self._edits.append(edit)
        self._input = edit.apply(self._input)

    def _openings(self) -> Iterator[int]:
        if not self._lead.world.was_tried(self._input):
            yield END
        if len(self._edits) < MAX_EDITS:
            for node, slot in self._staging.slots.items():
                if not any(_displaces(edit, slot.path) for edit in self._edits):
                    yield TOKEN_COUNT + node
            for node, suggestion in self._staging.suggestions.items():
                if not any(clashes(edit, suggestion.edit) for edit in self._edits):
                    yield TOKEN_COUNT + node

    def _operands(self, slot: Slot) -> Iterator[tuple[int, Value]]:
        yield from CONSTANTS.items()
        yield from ((TOKEN_COUNT + node, value) for node, value in self._staging.literals.items())
        for node, other in self._staging.slots.items():
            if other.path != slot.path and type(other.value) is not tuple:
                yield TOKEN_COUNT + node, other.value

    def _operand_value(self, slot: Slot, choice: int) -> Value:
        node = choice - TOKEN_COUNT
        if choice == FRESH:
            return slot.allowed.distinctive(self._rng())
        if node in self._staging.slots:
            other = self._staging.slots[node]
            return (other.within(self._input) or other).value
        return CONSTANTS[choice] if node < 0 else self._staging.literals[node]

    def _rng(self) -> Random:
        """The same choices must spell the same input, whichever draft they are pushed to."""
        return Random(len(self._edits) + 16 * self._lead.world.steps)

    def _edit(self, slot: Slot, verb: Verb, operand: Value) -> Edit | None:
        value, room = slot.value, self._lead.world.max_length
        if (
            type(operand) in _TEXTS
            and len(operand) + (len(value) if type(value) in _TEXTS else 0) > room
        ):
            return None
        if verb == Verb.SET:
            return slot.set_to(operand)
        if verb in (Verb.ABOVE, Verb.BELOW):
            return (
                slot.set_to(operand + (1 if verb == Verb.ABOVE else -1))
                if type(operand) in _NUMBERS
                else None
            )
        if verb in (Verb.RESIZE, Verb.RESIZE_ABOVE):
            fits = (
                type(operand) is int
                and operand < min(room, _MAX_RESIZE)
                and type(value) not in _NUMBERS
            )
            return slot.resize(operand + (verb == Verb.RESIZE_ABOVE), self._rng()) if fits else None
        if type(value) is tuple:
            edit = slot.add_member(operand, self._rng())
            return edit._replace(start=1, end=1) if edit and verb == Verb.PREPEND else edit
        if (
            slot.shape.kind not in ("str", "bytes")
            or (text := slot.shape.admit(operand)) is REFUSED
        ):
            return None
        at = len(value) if verb == Verb.APPEND else 0
        return Edit(slot.path, text, at, at)


def _suits(operand: Value, slot: Slot) -> bool:
    if slot.shape.kind in ("str", "bytes", "sequence") and type(operand) in (int, *_TEXTS):
        return True
    return slot.allowed.admit(operand) is not REFUSED


def _displaces(edit: Edit, path: tuple[int, ...]) -> bool:
    """Whether the edit may have moved or removed the place, by changing a container around it."""
    depth = len(edit.path)
    return depth < len(path) and path[:depth] == edit.path and (edit.start or 0) <= path[depth]


def clashes(earlier: Edit, later: Edit) -> bool:
    if earlier.path == later.path:  # spans of one text go from right to left, which keeps offsets
        return earlier.start is None or later.end is None or later.end >= earlier.start
    return _displaces(earlier, later.path) or _displaces(later, earlier.path)
