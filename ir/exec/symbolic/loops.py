"""Loops on the symbolic machine: unrolled if their bound is a constant, and otherwise by induction.

For induction, each scalar that a loop carries becomes a symbol, named after its first value
and after what each iteration makes of it. Two that get one name, in either shader, are checked to
have the same recurrence, and so are equal in every iteration. What leaves the loop is a function of
such symbols and of the condition for staying. So loops are never paired up, and it does not matter
whether a value is carried in a variable or in a phi.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Final, NamedTuple

from nirkit.ir.core.constructs import If, Loop
from nirkit.ir.core.graph import Block, Instr
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.symbolic.accesses import SymbolicMachine
from nirkit.ir.exec.symbolic.domain import Value
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Condition
from nirkit.ir.exec.symbolic.machine import State
from nirkit.ir.exec.symbolic.memory import named_event
from nirkit.ir.exec.symbolic.terms import BOOL, OPAQUE, Node
from nirkit.ir.exec.symbolic.walk import OperationWalker

_MOST_UNROLLED: Final = 128
_NAMING_ROUNDS: Final = 2
_MOST_ROUNDS: Final = 12
_MOST_NESTED: Final = 3

# A carried scalar, and whether this is the condition under which it is undefined.
Slot = tuple[Hashable, bool]


class _Saved(NamedTuple):
    state: State
    values: dict[Instr, Any]
    arrivals: dict[Instr, Any]
    jumped: dict[Any, list[Condition]]
    result: Any


class LoopWalker(OperationWalker):
    """`recurrences` is shared by both shaders. With a `bound`, loops are cut off after so many
    iterations, and `cut_off` says for which inputs."""

    def __init__(self, machine: SymbolicMachine, recurrences: dict[Node, Node], bound: int) -> None:
        super().__init__(machine)
        self._recurrences = recurrences
        self._bound = bound
        self._counted: set[Loop] = set()  # a test for leaving them has just been a constant
        self._too_long: set[Loop] = set()
        self.cut_off = FALSE
        self.used_induction = False

    def _if(self, construct: If) -> None:
        if self._vector(construct.condition)[0].term.node.data in (FALSE, TRUE):
            for body in construct.bodies:
                jump = body.last.jump
                if jump is not None and jump.kind == "break" and isinstance(jump.target, Loop):
                    self._counted.add(jump.target)
        super()._if(construct)

    def _save(self) -> _Saved:
        frame = self._frames[-1]
        jumped = {key: list(waiting) for key, waiting in frame.jumped.items()}
        state = self.symbolic.state.copy()
        self.symbolic.spend(len(state.cells) + len(frame.values) // 16)
        return _Saved(state, dict(frame.values), dict(frame.arrivals), jumped, frame.result)

    def _restore(self, saved: _Saved) -> None:
        frame = self._frames[-1]
        self.symbolic.state, frame.result = saved.state.copy(), saved.result
        # In place, since the walker holds on to these.
        for table, contents in ((frame.values, saved.values), (frame.arrivals, saved.arrivals)):
            table.clear()
            table.update(contents)
        frame.jumped = {key: list(waiting) for key, waiting in saved.jumped.items()}

    def _iterate(self, loop: Loop) -> None:
        self._body(loop.body)
        self._rejoin("continue", loop)
        if loop.continue_body is not None:
            self._body(loop.continue_body)

    def _loop(self, loop: Loop) -> None:
        m, saved = self.symbolic, self._save()
        if loop not in self._too_long and self._is_unrolled(loop):
            self._rejoin("break", loop)
            return
        self._restore(saved)
        outer = m.levels
        if outer.bit_length() >= _MOST_NESTED:
            raise Unsupported("loops that nest so deeply")
        m.levels = outer << 1 | 1
        self.used_induction = True
        _Induction(self, loop, saved, m.levels ^ outer).run()

    def _is_unrolled(self, loop: Loop) -> bool:
        m, uncounted = self.symbolic, 0
        for _ in range(_MOST_UNROLLED):
            entry = m.state.mask
            self._counted.discard(loop)
            self._iterate(loop)
            if not m.anyone:
                return True
            uncounted += m.state.mask != entry and loop not in self._counted
            if uncounted > self._bound:
                break
        else:
            self._too_long |= set() if self._bound else {loop}
        if self._bound:
            self.cut_off = m.logic.or_(self.cut_off, m.suspend())
            self._forget_arrivals(loop.body.first)
        return self._bound > 0

    def _forget_arrivals(self, block: Block) -> None:
        for phi in block.phis():
            self._frames[-1].arrivals.pop(phi, None)


class _Induction:
    """`level` is this loop's bit among the levels."""

    def __init__(self, walker: LoopWalker, loop: Loop, saved: _Saved, level: int) -> None:
        self._walker, self._loop, self._saved, self._level = walker, loop, saved, level
        self._m = walker.symbolic
        self._frame = walker._frames[-1]
        self._entry = saved.state.mask
        self._phis = loop.body.first.phis()
        self._effects = 0  # the modes of memory that an iteration changes
        self._rounded: set[Any] = set()  # the carried values that inexact arithmetic goes into

    def run(self) -> None:
        """Assume that nothing changes, and give a symbol to whatever does, until that is true."""
        symbols: dict[Slot, Node] = {}
        renamings = 0
        for _ in range(_MOST_ROUNDS):
            assumed = (self._effects, len(self._rounded))
            following = self._round(symbols)
            changed = [
                s for s, n in following.items() if s not in symbols and n is not self._first(s)
            ]
            if changed or assumed != (self._effects, len(self._rounded)):
                symbols = {slot: self._symbol(self._first(slot)) for slot in (*symbols, *changed)}
                renamings = 0
            elif renamings < _NAMING_ROUNDS:
                symbols = {
                    s: self._symbol(old, following.get(s, old)) for s, old in symbols.items()
                }
                renamings += 1
            else:
                for slot, symbol in symbols.items():
                    step = following.get(slot, symbol)
                    if self._walker._recurrences.setdefault(symbol, step) is not step:
                        raise Unsupported("a loop whose values cannot be told apart")
                self._leave()
                return
        raise Unsupported("a loop whose values do not settle")

    def _symbol(self, *history: Node) -> Node:
        levels = self._level
        for node in history:
            levels |= node.levels
        name = ("carried", self._level)
        return self._m.terms.make(OPAQUE, history, history[0].bits, name, levels=levels)

    def _first_value(self, key: Any) -> Value:
        if key[0] in self._phis:
            value: Value = self._saved.arrivals[key[0]][key[1]].term
        else:
            value = self._saved.state.cells.get(key) or self._m.initial[key]
        return self._m.values.given(value, self._entry)

    def _first(self, slot: Slot) -> Node:
        value = self._first_value(slot[0])
        return self._m.terms.truth(value.undefined) if slot[1] else value.node

    def _round(self, symbols: dict[Slot, Node]) -> dict[Slot, Node]:
        """One iteration, from these symbols. Gives what the next starts from, where it differs."""
        m, frame = self._m, self._frame
        self._walker._restore(self._saved)
        state = m.state
        state.misbehaves = state.unsure = FALSE
        if self._effects:
            state.memory.happen(named_event("a loop", self._entry), self._effects, m.levels)
        memory, heads = state.memory.copy(), {}
        phi_lanes = [(phi, lane) for phi in self._phis for lane in range(phi.components)]
        for key in dict.fromkeys([*phi_lanes, *(slot[0] for slot in symbols)]):
            first = self._first_value(key)
            undefined = symbols[key, True].data if (key, True) in symbols else first.undefined
            rounded = TRUE if key in self._rounded else first.rounded
            node = symbols.get((key, False), first.node)
            heads[key] = Value(node, undefined, rounded, first.relaxed, first.narrow)
        for phi in self._phis:
            frame.arrivals[phi] = [m.lane(heads[phi, lane]) for lane in range(phi.components)]
        state.cells |= {key: value for key, value in heads.items() if key not in phi_lanes}
        self._walker._iterate(self._loop)
        state = m.state
        self._effects |= state.memory.changed_since(memory)
        if state.mask == FALSE:
            return {}
        ends = {k: v for k, v in state.cells.items() if v is not self._saved.state.cells.get(k)}
        ends |= {(phi, lane): frame.arrivals[phi][lane].term for phi, lane in phi_lanes}
        m.spend(len(state.cells) + len(ends))
        following = {}
        for key, end in ends.items():
            end, first = (m.values.given(v, state.mask) for v in (end, self._first_value(key)))
            undefined = m.terms.truth(end.undefined)
            if end.rounded not in (FALSE, first.rounded):
                self._rounded.add(key)
            state.liberties |= end.relaxed
            if end.node is not first.node or (key, False) in symbols:
                following[key, False] = end.node
            if end.undefined != first.undefined or (key, True) in symbols:
                following[key, True] = undefined
        return following

    def _leave(self) -> None:
        m, frame, saved, entry = self._m, self._frame, self._saved, self._entry
        logic, state = m.logic, m.state
        staying = m.suspend()
        self._walker._rejoin("break", self._loop)
        leaving = state.mask
        if leaving == FALSE:
            raise Unsupported("a loop with no way out")
        if logic.or_(staying, leaving) != entry or state.discarded != saved.state.discarded:
            raise Unsupported(
                "a return, a discard or an outer jump in a loop with no constant bound"
            )
        stay = m.terms.truth(logic.given(staying, entry))
        state.mask, m.levels = entry, m.levels & ~self._level
        if self._effects:
            event = named_event("the end of a loop", entry, [Value(stay)])
            state.memory.happen(event, self._effects, m.levels)

        def in_some_iteration(condition: Condition) -> Condition:
            lifted = self._lifted("in some iteration", stay, logic.given(condition, entry))
            return logic.and_(entry, lifted)

        def at_the_end(value: Value) -> Value:
            value = m.values.given(value, leaving)
            node, undefined = value.node, self._lifted("at the end", stay, value.undefined)
            if node.op == BOOL:
                node = m.terms.truth(self._lifted("at the end", stay, node.data))
            elif node.levels & self._level:
                levels = (node.levels | stay.levels) & ~self._level
                node = m.terms.make(OPAQUE, (node, stay), node.bits, "at the end", levels=levels)
            rounded, narrow = (
                TRUE if logic.levels[c] & self._level else c for c in (value.rounded, value.narrow)
            )
            return Value(node, undefined, rounded, value.relaxed, narrow)

        endless = m.terms.atom(OPAQUE, (stay,), "endless", levels=stay.levels & ~self._level)
        state.unsure = logic.or_(saved.state.unsure, in_some_iteration(state.unsure))
        state.misbehaves = logic.or_(saved.state.misbehaves, in_some_iteration(state.misbehaves))
        m.misbehave_if(endless)
        for key, value in state.cells.items():
            if value is not (old := saved.state.cells.get(key)):
                state.cells[key] = m.values.either(entry, at_the_end(value), old or m.initial[key])
        self._walker._forget_arrivals(self._loop.body.first)
        for phi in self._loop.after.phis():
            frame.arrivals[phi] = [m.lane(at_the_end(lane.term)) for lane in frame.arrivals[phi]]
        for instr, lanes in frame.values.items():
            if instr in frame.plan.outlive_loop and lanes is not saved.values.get(instr):
                if isinstance(lanes, list):
                    lanes = [m.lane(at_the_end(lane.term)) for lane in lanes]
                    frame.values[instr] = m.merged(lanes, saved.values.get(instr, lanes))
                elif lanes.steps or lanes.invalid or getattr(lanes.space, "selectors", ()):
                    raise Unsupported("a pointer that depends on when a loop is left")

    def _lifted(self, when: str, stay: Node, condition: Condition) -> Condition:
        if not self._m.logic.levels[condition] & self._level:
            return condition
        return self._m.terms.lifted((when, stay), condition, self._level)
