"""Walk a shader on the symbolic machine.

Arithmetic, control flow and plain accesses run by their meanings in the table. Every other
operation is an uninterpreted function of its name, its indices, its sources and the memory that its
entry says it reads; or, if it has effects, an event.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Final

from nirkit.ir.core import flags, modes, types
from nirkit.ir.core.access import NON_UNIFORM, RESTRICT, SIGN_EXTEND, ZERO_EXTEND
from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import Alu, Intrinsic, Tex
from nirkit.ir.core.op_info import ATOMIC, CONVERGENT, ENDS, LOADS, OFFSET, STORES
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.symbolic.accesses import SymbolicMachine
from nirkit.ir.exec.symbolic.domain import Value
from nirkit.ir.exec.symbolic.logic import FALSE
from nirkit.ir.exec.symbolic.memory import SPACES, Event
from nirkit.ir.exec.symbolic.places import Pointer, Private
from nirkit.ir.exec.symbolic.terms import CALL, OPAQUE
from nirkit.ir.exec.walker import Walker
from nirkit.ir.ops import effects
from nirkit.ir.ops.indices import MEM_MODES, PARAM_IDX, SPARSE, STREAM_ID
from nirkit.ir.ops.intrinsics import LOAD_PARAM
from nirkit.ir.ops.machine import Vector
from nirkit.ir.ops.texture import needs_derivatives

_BY_OFFSET: Final = modes.UBO | modes.SSBO | modes.PUSH_CONST | modes.SHARED | modes.SHADER_OUT
_OWN: Final = modes.TEMPORARY | modes.SHADER_OUT
# The access bits that change what a plain access reads.
_SIGNIFICANT: Final = NON_UNIFORM | SIGN_EXTEND | ZERO_EXTEND
_OF_PIXELS: Final = "quad"
_OF_SUBGROUP: Final = "subgroup"


class OperationWalker(Walker):
    def __init__(self, machine: SymbolicMachine) -> None:
        steered: Any = machine
        super().__init__(steered, {})
        self.symbolic = machine

    def _vector(self, src: Src) -> Vector:
        m = self.symbolic
        values = [m.values.given(lane.term, m.state.mask) for lane in super()._vector(src)]
        if src.value.flags.bits & flags.RELAXED:
            values = [m.liberties.narrowed(value) for value in values]
        return [m.lane(value) for value in values]

    def _alu(self, alu: Alu) -> Vector:
        if alu.op.known:
            return super()._alu(alu)
        operands = [self._vector(src)[lane].term for src in alu.srcs for lane in src.swizzle]
        shape = tuple(len(src.swizzle) for src in alu.srcs)
        name = (alu.op.name, shape, alu.flags.bits & ~flags.AUTHOR_TYPE)
        return self._across(_OF_SUBGROUP, name, operands, alu)

    def _tex(self, tex: Tex) -> Vector:
        by_role = sorted(zip(tex.roles, tex.srcs, strict=True), key=lambda pair: pair[0])
        shape, operands = self._operands([src for _, src in by_role])
        lanes = tex.components if SPARSE.key in tex.indices else 0
        type = "" if "texture_deref" in tex.roles else tex.dest_type  # or the texture's type says
        name = (tex.op, type, tex.dim, *sorted(tex.roles), shape, _details(tex), lanes)
        if needs_derivatives(tex):
            return self._across(_OF_PIXELS, name, operands, tex)
        return self._function(CALL, name, operands, tex)

    def _intrinsic(self, instr: Intrinsic) -> Any:
        info = instr.info
        is_access = info.traits & (LOADS | STORES) or (
            info.position(OFFSET) >= 0 and (info.reads | info.writes) & _BY_OFFSET
        )
        is_plain_access = is_access and not info.traits & ATOMIC and effects.is_plain(instr)
        if info is LOAD_PARAM:
            return self._argument(instr)
        if info.known and (is_plain_access or info.traits & ENDS):
            return super()._intrinsic(instr)
        first = self._value(instr.srcs[0]) if info.derefs else None
        if isinstance(first, Pointer) and isinstance(first.space, Private):
            return self._interpolated(instr, first)
        shape, operands = self._operands(instr.srcs)
        name = (info.name, shape, _details(instr), instr.write_mask)
        if not effects.can_remove(instr):
            return self._event(instr, name, operands)
        if info.reads & _OWN:
            raise Unsupported(f"@{info.name}")
        if info.traits & CONVERGENT:
            scope = _OF_SUBGROUP if info.reads & modes.WRITABLE else _OF_PIXELS
            return self._across(scope, name, operands, instr)
        if info.undefined and not info.derefs:
            m, nodes = self.symbolic, tuple(operand.node for operand in operands)
            m.misbehave_if(m.terms.atom(CALL, nodes, ("is undefined", name)))
        if not effects.is_pure(instr):
            operands += self._state(effects.read_modes(instr))
        return self._function(CALL, (*name, instr.components), operands, instr)

    def _argument(self, instr: Intrinsic) -> Any:
        value = super()._intrinsic(instr)
        function, index = self._frames[-1].plan.function, instr[PARAM_IDX]
        if function.parameters[index].access.bits & RESTRICT:
            name = f"parameter {index} of {function.name}"
            if isinstance(value, Pointer):
                held = types.without_arrays(value.shape.type)
                return replace(value, restricted_by=name if isinstance(held, types.Pointer) else "")
            self.symbolic.promise_unaliased(name, [lane.term for lane in value])
        return value

    def _operands(self, srcs: Sequence[Src]) -> tuple[Hashable, list[Value]]:
        """What is constant about the sources, and the rest as one list."""
        shape: list[Hashable] = []
        operands: list[Value] = []
        for src in srcs:
            source = self._value(src)
            if isinstance(source, Pointer):
                self.symbolic.touch(source)
                name, values = source.as_arguments()
                name = (name, source.shape.stride)
            else:
                name, values = None, [lane.term for lane in self._vector(src)]
            shape.append((name, len(values)))
            operands += values
        return tuple(shape), operands

    def _state(self, mode_bits: int) -> list[Value]:
        """Memory with no model of its own changes only at events."""
        m = self.symbolic
        found = m.state.memory.contents(mode_bits)
        if mode_bits & modes.WRITABLE & ~sum(SPACES):
            name = ("after events", len(m.state.memory.events), m.levels)
            found.append(Value(m.terms.make(CALL, (), 32, name, levels=m.levels)))
        return found

    def _function(self, op: str, name: Hashable, operands: list[Value], instr: Instr) -> Vector:
        m = self.symbolic
        nodes = tuple(operand.node for operand in operands)
        undefined = FALSE
        for operand in operands:
            # An operand that is undefined everywhere is a lane that the operation does not read,
            # or else is so in both shaders, since their terms are to be the same.
            if not m.values.is_undefined(operand):
                undefined = m.logic.or_(undefined, operand.undefined)
        lanes = [
            m.terms.make(op, nodes, instr.bit_size, (name, n)) for n in range(instr.components)
        ]
        return [m.lane(m.values.derived(n, *operands)._replace(undefined=undefined)) for n in lanes]

    def _across(self, scope: str, name: Hashable, operands: list[Value], instr: Instr) -> Vector:
        """An operation that reads other invocations.

        In a subgroup, the result depends on who is active. In a quad it is undefined unless all
        are, so there the second shader may also run it in more invocations than the first.
        """
        m, state = self.symbolic, self.symbolic.state
        if scope == _OF_SUBGROUP:
            if m.levels:
                raise Unsupported(
                    "a subgroup or unknown operation in a loop with no constant bound"
                )
            operands = [
                *operands,
                *(Value(m.terms.truth(c)) for c in (state.mask, state.discarded)),
            ]
        absent = FALSE if scope == _OF_SUBGROUP else m.logic.not_(state.mask)
        if m.levels:
            left = m.terms.atom(CALL, (), ("has left the loop", m.levels), levels=m.levels)
            absent = m.logic.or_(absent, left)
        results = [lane.term for lane in self._function(OPAQUE, name, operands, instr)]
        undefined = results[0].undefined if results else FALSE
        for condition in (absent, m.logic.and_(state.mask, undefined)):
            undefined = m.logic.or_(undefined, m.terms.lifted(scope, condition))
        return [m.lane(result._replace(undefined=undefined)) for result in results]

    def _interpolated(self, instr: Intrinsic, pointer: Pointer) -> Vector:
        """An input's own terms name it, although its value at the pixel's centre is not used."""
        if instr.deref().mode != modes.SHADER_IN or not instr.info.traits & CONVERGENT:
            raise Unsupported("a volatile, atomic or unknown access to a private variable")
        named = self.symbolic.read(pointer, instr.components, instr.bit_size)
        shape, operands = self._operands(instr.srcs[1:])
        return self._across(_OF_PIXELS, (instr.info.name, shape), named + operands, instr)

    def _event(self, instr: Intrinsic, name: tuple[Hashable, ...], operands: list[Value]) -> Any:
        m, info, state = self.symbolic, instr.info, self.symbolic.state
        reached = effects.read_modes(instr) | effects.written_modes(instr)
        sends_vertex = STREAM_ID.key in info.indices and info.writes == modes.SHADER_OUT
        if info.known and (info.reads | info.writes) & _OWN and not sends_vertex:
            raise Unsupported(f"@{info.name}")
        if MEM_MODES.key in instr.indices:
            reached |= instr[MEM_MODES]
        if info.traits & (ATOMIC | CONVERGENT):
            # Together with a fence elsewhere, it orders the memory that the fence names.
            reached |= m.fenced & sum(SPACES)
        outputs = m.outputs() if reached & modes.SHADER_OUT else {}
        accesses = [(a.bits, a.scope, a.unknown) for a in (instr.access, instr.source_access)]
        name = (*name, instr.bit_size, instr.components, *accesses)
        operands = [*operands, Value(m.terms.truth(state.discarded))]
        outcome = state.memory.happen(
            Event(name, state.mask, operands, (), outputs), reached, m.levels
        )
        for key, old in outputs.items():
            if sends_vertex:
                state.cells[key] = m.values.either(
                    state.mask, m.values.undefined(old.node.bits), old
                )
            elif not info.known:
                state.cells[key] = old._replace(
                    node=m.terms.make(CALL, (outcome,), old.node.bits, key)
                )
        return self._function(CALL, "result", [Value(outcome)], instr) or None


def _details(instr: Intrinsic | Tex) -> Hashable:
    return tuple(sorted(instr.indices.items())), instr.access.bits & _SIGNIFICANT
