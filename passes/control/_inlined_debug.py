"""Tell a debugger that a copy of a function's body belongs to one call."""

from __future__ import annotations

from nirkit.ir.core import debug
from nirkit.ir.core.constructs import Choice
from nirkit.ir.core.debug import DebugInfo, DebugNode, Home, SourceVariable
from nirkit.ir.core.flags import Flags, Location
from nirkit.ir.core.graph import Body, Instr, Record
from nirkit.ir.core.instructions import DEREF_CAST, Call, Deref
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import Operand, Word
from nirkit.ir.edit.records import block_records, take_records


def mark_inlined(caller: Function, call: Call, body: Body, locals: list[Variable]) -> None:
    """`body` and `locals` are the copies. The arguments must have been passed."""
    info, place = caller.shader.debug, call.flags.location
    if info is None:
        return
    scope = caller.debug if place is None or place.scope is None else place.scope
    site = None
    if scope is not None:
        operands: list[Operand] = [Word(0 if place is None else place.line), scope]
        if place is not None and place.inlined_at is not None:
            operands.append(place.inlined_at)
        site = info.add(debug.INLINED_AT, operands)
    _Instance(info, site).mark(body, locals)


class _Instance:
    """With no `site` the caller has no scope, so the callee's scopes and variables go."""

    def __init__(self, info: DebugInfo, site: DebugNode | None) -> None:
        self.info = info
        self.site = site
        self._chains: dict[DebugNode | None, DebugNode | None] = {None: site}
        self._locations: dict[Location, Location] = {}

    def mark(self, body: Body, locals: list[Variable]) -> None:
        for local in locals:
            homes = () if self.site is None else local.homes
            local.homes = tuple(
                [Home(self._variable(h.variable), h.type, h.path, h.stale) for h in homes]
            )
        if self.site is None:
            take_records(body.blocks())
        for block in body.blocks():
            for instr in block.instructions():
                self._relocate(instr)
            if isinstance(block.next, Choice):
                self._relocate(block.next.branch)
            for record in block_records(block):
                record.variable = self._variable(record.variable)
                if record.declares and record.lanes:
                    _house_parameter(record)

    def _variable(self, variable: SourceVariable) -> SourceVariable:
        return variable[0], self._chain(variable[1])

    def _chain(self, inner: DebugNode | None) -> DebugNode | None:
        """The calls that were inlined into the callee earlier, continued by this one."""
        links: dict[DebugNode, None] = {}
        while inner is not None and inner not in self._chains and inner not in links:
            links[inner] = None
            inner = self.info.node_at(inner, 2)
        outer = self._chains.get(inner, self.site)
        for link in reversed(list(links)):
            if outer is not None:
                outer = self.info.add(debug.INLINED_AT, [*self.info.operands[link][:2], outer])
            self._chains[link] = outer
        return outer

    def _relocate(self, instr: Instr) -> None:
        place = instr.flags.location
        if place is not None and place.scope is not None:
            if place not in self._locations:
                scope = None if self.site is None else place.scope
                self._locations[place] = place.within(scope, self._chain(place.inlined_at))
            instr.flags = Flags(instr.flags.bits, self._locations[place])


def _house_parameter(record: Record) -> None:
    """A parameter that was a pointer now lives in the variable that was passed."""
    argument = record.lanes[0].value
    if not isinstance(argument, Deref):
        return
    record.lanes = []
    if argument.variable is not None:
        argument.variable.homes += (Home(record.variable, argument.variable.type),)
    elif argument.kind == DEREF_CAST and argument.parent is None:  # the caller's own parameter
        record.showing(argument.srcs[0].value, (0,))
