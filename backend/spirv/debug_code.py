"""A function's debug scopes, lines and values.

They are noted beside the code while it is written, and woven in afterwards, so that no decision
of the writer can depend on them. A value that is computed after its record, in the same block, is
unknown until then. So is one that a later block computes, if the variable is assigned only once.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from nirkit.backend.spirv.debug_nodes import DebugNodes, current_homes, is_current
from nirkit.backend.spirv.debug_values import (
    Shown,
    live_value,
    shown_matrix,
    shown_parts,
    unknown_value,
)
from nirkit.backend.spirv.values import Code
from nirkit.backend.spirv.words import write
from nirkit.ir.core import debug
from nirkit.ir.core.constructs import If
from nirkit.ir.core.debug import DebugNode, SourceVariable
from nirkit.ir.core.flags import Location
from nirkit.ir.core.graph import Block, Instr, Record
from nirkit.ir.core.instructions import Call, Deref, Intrinsic, Opaque, write_records
from nirkit.ir.core.op_info import LOADS, STORES
from nirkit.ir.core.types import Pointer, Word
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.ir.edit.records import block_records, unavailable
from nirkit.ir.spirv.khronos import op

_NEVER: Final = 1 << 62
_MOST_WAITING: Final = 32  # each is looked for again in each block
_Part = tuple[SourceVariable, tuple[int, ...]]


class _Note:
    """A record with what it shows: nothing if that is unknown, or is in its home."""

    def __init__(self, record: Record, shown: Shown | None = None) -> None:
        self.record = record
        self.shown = shown


class _Gap:
    """A place between two instructions. The IDs below `bound` were made before it."""

    def __init__(self, offset: int, bound: int) -> None:
        self.offset = offset
        self.bound = bound
        self.values: list[_Note] = []
        self.location: Location | None = None  # of what follows


class _Waiting:
    """The one assignment of a variable, in `block`, whose value had no ID there."""

    def __init__(self, record: Record, block: Block, shown: list[Shown]) -> None:
        self.record = record
        self.block = block
        self.ids = {each.id for each in shown}


class DebugCode:
    def __init__(self, nodes: DebugNodes, code: Code, function_id: int) -> None:
        self.nodes = nodes
        self.code = code
        self._function_id = function_id
        self._homes = nodes.homes | current_homes(code.function.locals)
        self._gaps: dict[int, list[_Gap]] = {}  # by label
        self._label = 0
        self._written: set[Block] = set()
        self._lost: dict[int, list[Record]] = {}  # on the way to a label, in arms with no code
        self._valued: set[SourceVariable] = set()
        self._assignments: dict[SourceVariable, int] = {}
        for block in code.function.blocks():
            for record in block_records(block):
                count = self._assignments.get(record.variable, 0)
                self._assignments[record.variable] = count + int(not record.declares)
        for variable in code.function.locals:
            for home in variable.homes:
                self._assignments.pop(home.variable, 0)  # its stores assign it too
        self._waiting: list[_Waiting] = []
        # Of the IR's block that is being written:
        self._block_gaps: list[_Gap] = []
        self._records: list[tuple[int, Record]] = []  # each with the number of its gap
        # While weaving:
        self._scope: tuple[DebugNode | None, DebugNode | None] = (None, None)
        self._line: list[int] = []
        code.function.invalidate()
        require_dominance(code.function)

    def open(self, label: int) -> None:
        self._label = label
        self._gaps[label] = []
        self._gap().values += [_Note(each) for each in self._lost.pop(label, [])]

    def edge(self, label: int, pred: Block) -> None:
        """An arm that gives no code gets no block, so there is nowhere to show its values."""
        if pred in self._written:
            return
        skipped = [pred]
        if isinstance(pred.prev, If):
            skipped += [arm.first for arm in pred.prev.bodies if arm.last.jump is None]
        lost = unavailable([record for block in skipped for record in block_records(block)])
        if label in self._gaps:
            self._gap().values += [_Note(each) for each in lost]
        else:
            self._lost.setdefault(label, []).extend(lost)

    def locate(self, location: Location) -> None:
        self._gap().location = location

    def begin_block(self, block: Block) -> None:
        self._written.add(block)
        self._block_gaps, self._records = [], []
        self._note(block.records or [])

    def passed(self, instr: Instr) -> None:
        self._note(self._stale_writes(instr) + (instr.records or []))

    def end_block(self, block: Block) -> None:
        """Backwards, so as to know how long each record lasts."""
        gaps, records = self._block_gaps, self._records
        bounds = [gap.bound for gap in gaps]
        assigned: dict[_Part, int] = {}  # the gap where each part is next assigned as a whole,
        touched: dict[_Part, int] = {}  # and where it or anything in it is
        notes: list[tuple[int, _Note]] = []
        self._show_waiting(block, bounds)
        while records:
            at, record = records[-1]
            if record.declares:
                notes.append((at, _Note(record, self._pointer(record, block))))
                records.pop()
                continue
            record, parts = self._take_value(block)
            variable, path = record.variable, record.path
            around = [(variable, path[:length]) for length in range(len(path) + 1)]
            replaced = min([assigned.get(part, _NEVER) for part in around])
            if replaced > at:
                end = min(replaced, touched.get((variable, path), _NEVER), len(gaps))
                is_complete = False
                for shown in reversed(parts):
                    ready = at if shown.is_constant else max(at, bisect_right(bounds, shown.id))
                    if ready == at or ready < end:
                        notes.append((ready, _Note(record, shown)))
                        self._valued.add(variable)
                        is_complete = ready == at and shown.path == path
                if not is_complete:
                    notes.append((at, _Note(record)))
                is_found = any([shown.path == path for shown in parts])
                if not is_found and record.lanes and self._assignments.get(variable) == 1:
                    self._waiting = self._waiting[1 - _MOST_WAITING :]
                    self._waiting.append(_Waiting(record, block, parts))
            assigned[variable, path] = at
            touched.update(dict.fromkeys(around, at))
        for at, note in reversed(notes):
            gaps[at].values.append(note)

    def weave(self, label: int, words: list[int], section: list[int], is_first: bool) -> None:
        """Write a block's code with its notes. A scope and a line end with their block."""
        function, carried = self.code.function.debug, self._scope
        self._leave_block()
        if is_first and function is not None:
            carried = (function, None)
            self._enter(section, carried)
            operands = [self.nodes.ids[function], self._function_id]
            self.nodes.write(section, debug.FUNCTION_DEFINITION, operands)
        start = 0
        for gap in self._gaps[label]:
            section += words[start : gap.offset]
            start = gap.offset
            for note in gap.values:
                self._write_record(section, note)
            if gap.location is not None:
                self._write_location(section, gap.location)
                carried = self._scope
            else:
                self._enter(section, carried)
        section += words[start:]

    def _leave_block(self) -> None:
        """A method of its own, or mypyc would take the scope to stay empty in the caller."""
        self._scope, self._line = (None, None), []

    def _show_waiting(self, block: Block, bounds: list[int]) -> None:
        for waiting in self._waiting:
            record = waiting.record
            if dominates(waiting.block, block):
                for shown in shown_parts(self.code, record, block):
                    ready = bisect_right(bounds, shown.id)
                    if shown.id not in waiting.ids and ready < len(bounds):
                        waiting.ids.add(shown.id)
                        self._block_gaps[ready].values.append(_Note(record, shown))
                        self._valued.add(record.variable)

    def _gap(self) -> _Gap:
        gaps, offset = self._gaps[self._label], len(self.code.words)
        if not gaps or gaps[-1].offset != offset:
            gaps.append(_Gap(offset, 0))
        gaps[-1].bound = self.code.module.bound
        return gaps[-1]

    def _note(self, records: list[Record]) -> None:
        gap = self._gap()
        if not self._block_gaps or self._block_gaps[-1] is not gap:
            self._block_gaps.append(gap)
        for record in records:
            if record.variable[0].op == debug.LOCAL_VARIABLE:
                self._records.append((len(self._block_gaps) - 1, record))

    def _stale_writes(self, instr: Instr) -> list[Record]:
        """The debugger does not read stale memory, so it is told of each write that is left."""
        if isinstance(instr, Intrinsic):
            is_load = instr.info.traits & (LOADS | STORES) == LOADS
            targets = [] if is_load else instr.srcs[:1]
        else:
            targets = instr.srcs if isinstance(instr, (Call, Opaque)) else []
        found: list[Record] = []
        for src in targets:
            target = src.value
            if isinstance(target, Deref):
                variable = target.root().variable
                if variable is not None and variable.homes:
                    stale = [h.variable for h in variable.homes if not is_current(h, variable)]
                    found += [r for r in write_records(target, instr) if r.variable in stale]
        return found

    def _pointer(self, record: Record, block: Block) -> Shown | None:
        value = live_value(self.code, record.lanes[0], block) if record.lanes else None
        if isinstance(value, Intrinsic) and isinstance(self.code.types[value.mark], Pointer):
            return Shown((), self.code.ids[value.mark], False)
        return None

    def _take_value(self, block: Block) -> tuple[Record, list[Shown]]:
        """The last record; or one for the last few, if they are the columns of a matrix."""
        records = self._records
        last = records[-1][1]
        count = self._column_count(last.variable[0])
        if last.path == (count - 1,) and len(records) >= count:
            id = shown_matrix(self.code, [record for _, record in records[-count:]], block)
            if id:
                del records[-count:]
                return Record(last.variable, (), None), [Shown((), id, False)]
        records.pop()
        return last, shown_parts(self.code, last, block)

    def _column_count(self, variable: DebugNode) -> int:
        info = self.nodes.info
        type = info.node_at(variable, 1)
        operands = info.operands[type] if type is not None and type.op == debug.TYPE_MATRIX else []
        count = operands[1] if len(operands) > 1 else None
        return count.value if isinstance(count, Word) else 0

    def _enter(self, section: list[int], scope: tuple[DebugNode | None, DebugNode | None]) -> None:
        if scope != self._scope:
            self._scope = scope
            ids = [self.nodes.ids[node] for node in scope if node is not None]
            self.nodes.write(section, debug.NO_SCOPE if scope[0] is None else debug.SCOPE, ids)

    def _write_location(self, section: list[int], place: Location) -> None:
        module = self.code.module
        if place.scope is not None:
            self._enter(section, (place.scope, place.inlined_at))
        source = self.nodes.sources.get(place.file, 0)
        line = [source, place.line, place.end_line, place.column, place.end_column]
        if not place.file or line == self._line:
            return
        self._line = line
        if source:
            self.nodes.write(section, debug.LINE, [source, *[module.number(n) for n in line[1:]]])
        else:
            write(section, op.OpLine, [module.string(place.file), place.line, place.column])

    def _write_record(self, section: list[int], note: _Note) -> None:
        nodes, module, record, shown = self.nodes, self.code.module, note.record, note.shown
        node, inlined_at = record.variable
        if shown is not None:
            id, path = shown.id, shown.path
        elif record.declares:
            home = self._homes.get(record.variable)
            id, path = 0 if home is None else module.variables.get(home, 0), ()
        else:
            has_value = record.variable in self._valued or record.variable in self._homes
            id, path = unknown_value(self.code, record.type) if has_value else 0, record.path
        if not id:
            return
        # The scope says which inlined instance of the variable is meant.
        if self._scope[0] is None or self._scope[1] is not inlined_at or record.declares:
            parent = nodes.info.node_at(node, debug.PARENT_SCOPE)
            if parent is not None:
                self._enter(section, (parent, inlined_at))
        operands = [nodes.ids[node], id, nodes.empty(debug.EXPRESSION)]
        operands += [module.number(index) for index in path]
        nodes.write(section, debug.DECLARE if record.declares else debug.VALUE, operands)
