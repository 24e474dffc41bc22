"""Run a function on any machine: all invocations step together, and some of them are active.

An instruction computes its result for every invocation, active or not. That is harmless, except for
a value of a loop that is read after it: those who left early must keep what they had. Nothing here
knows an operation by name, or what a machine's values are made of.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from nirkit.ir.core.constructs import If, Loop, Switch
from nirkit.ir.core.graph import Block, Body, Construct, Instr, Jump, Phi, Src
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_STRUCT,
    DEREF_WILDCARD,
    Alu,
    Call,
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Opaque,
    Tex,
    Undef,
)
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Constant, Symbol, Text
from nirkit.ir.errors import NirError
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.steering import SteeredMachine, Value, Waiting
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.indices import PTR_STRIDE
from nirkit.ir.ops.intrinsics import signature_of, unread_part
from nirkit.ir.ops.machine import Vector
from nirkit.ir.ops.texture import run_texture, texture_op

# The opaque instructions that give a mesh's size, and whether each ends the invocation.
_MESH_EFFECTS: Final = {"OpSetMeshOutputsEXT": False, "OpEmitMeshTasksEXT": True}


class Plan:
    """What is worked out once for a function."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.instructions: dict[Block, list[Instr]] = {}
        # What leaving a block assigns to the phis of its successors.
        self.copies: dict[Block, list[tuple[Phi, Instr]]] = {}
        self.outlive_loop: set[Instr] = set()
        self.entered: set[Block] = set()  # by any invocation so far
        blocks = function.blocks()
        order = {block: index for index, block in enumerate(blocks)}
        loops: dict[Body, Loop | None] = {}
        for block in blocks:
            owner = block.parent.owner
            loop = owner if owner is None or isinstance(owner, Loop) else loops[owner.before.parent]
            loops[block.parent] = loop
            self.instructions[block] = block.instructions()
            for instr in self.instructions[block]:
                if isinstance(instr, Phi):
                    for src in instr.srcs:
                        self.copies.setdefault(src.block, []).append((instr, src.value))
                if loop and any(order[use.block] >= order[loop.after] for use in instr.uses()):
                    self.outlive_loop.add(instr)


class _Frame:
    """One call of a function."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.values: dict[Instr, Value] = {}
        self.arrivals: dict[Instr, Value] = {}  # for the phis of blocks not entered yet
        # Who has taken a jump of each kind to each construct, and waits for the others.
        self.jumped: dict[tuple[str, Construct | None], list[Waiting]] = {}
        self.result: Vector | None = None  # of those who have returned


class Walker:
    """`plans` may be shared by the walkers of one shader."""

    def __init__(self, machine: SteeredMachine, plans: dict[Function, Plan]) -> None:
        self.machine = machine
        self._plans = plans
        self._frames: list[_Frame] = []
        self._handlers: dict[type, Callable[[Any], Value]] = {
            Alu: self._alu,
            Const: lambda const: [self._constant(v, const.bit_size) for v in const.values],
            Undef: lambda undef: [machine.undefined(undef.bit_size)] * undef.components,
            LoadSymbol: lambda load: machine.symbol(load.symbol),
            Deref: self._deref,
            Intrinsic: self._intrinsic,
            Tex: self._tex,
            Call: self._call,
            Opaque: self._opaque,
            Phi: lambda phi: self._frames[-1].arrivals.pop(phi),
            Jump: self._jump,
        }

    def run(self, function: Function, arguments: list[Value]) -> Vector | None:
        if not function.defined:
            raise Unsupported(f"a call of {function.name}, which has no body")
        if function not in self._plans:
            self._plans[function] = Plan(function)
        frame, result = _Frame(self._plans[function]), function.result
        if result is not None and function.returns_value:
            frame.result = [self.machine.undefined(result.bit_size)] * result.components
        self._frames.append(frame)
        with self.machine.frame(arguments):
            self._body(function.body)
            self._rejoin("return", None)
        return self._frames.pop().result

    def _body(self, body: Body) -> None:
        machine, block = self.machine, body.first
        while machine.anyone:
            self._block(block)
            construct = block.next
            if construct is None or not machine.anyone:
                return
            if isinstance(construct, If):
                self._if(construct)
            elif isinstance(construct, Switch):
                self._switch(construct)
            else:
                assert isinstance(construct, Loop)
                self._loop(construct)
            block = construct.after

    def _block(self, block: Block) -> None:
        machine, frame = self.machine, self._frames[-1]
        plan, values = frame.plan, frame.values
        machine.spend(len(plan.instructions[block]) + 1)
        plan.entered.add(block)
        for instr in plan.instructions[block]:
            try:
                value = self._handlers[type(instr)](instr)
            except NirError as error:
                error.line = error.line or instr.line
                raise
            if not machine.anyone:
                return
            if value is not None:
                outlives = instr in plan.outlive_loop and instr in values
                values[instr] = machine.merged(value, values[instr]) if outlives else value
        self._leave(block)

    def _leave(self, block: Block) -> None:
        frame = self._frames[-1]
        for phi, source in frame.plan.copies.get(block, ()):
            value, earlier = frame.values[source], frame.arrivals.get(phi)
            frame.arrivals[phi] = value if earlier is None else self.machine.merged(value, earlier)

    def _jump(self, jump: Jump) -> None:
        machine, frame = self.machine, self._frames[-1]
        self._leave(jump.block)
        if jump.srcs:
            frame.result = machine.merged(self._vector(jump.srcs[0]), frame.result)
        if jump.kind == "unreachable":
            machine.undefined_if(self._constant(1, 1), "reaches `unreachable`")
        waiting = machine.suspend()
        if jump.target is not None or jump.kind == "return":
            frame.jumped.setdefault((jump.kind, jump.target), []).append(waiting)

    def _rejoin(self, kind: str, target: Construct | None) -> None:
        for waiting in self._frames[-1].jumped.pop((kind, target), ()):
            self.machine.resume(waiting)

    def _if(self, construct: If) -> None:
        machine = self.machine
        others = machine.suspend(unless=self._vector(construct.condition)[0])
        self._body(construct.then_body)
        done = machine.suspend()
        machine.resume(others)
        self._body(construct.else_body)
        machine.resume(done)

    def _switch(self, switch: Switch) -> None:
        """Those who fall into a case run it together with those who enter it directly."""
        entering = self.machine.suspend_by_case(self._vector(switch.selector)[0], switch)
        for case in switch.cases:
            if case in entering:
                self.machine.resume(entering[case])
            self._body(case)
        self._rejoin("break", switch)

    def _loop(self, loop: Loop) -> None:
        for _ in self.machine.iterations(loop):
            self._body(loop.body)
            self._rejoin("continue", loop)
            if loop.continue_body is not None:
                self._body(loop.continue_body)
        self._rejoin("break", loop)

    def _call(self, call: Call) -> Vector | None:
        try:
            return self.run(call.callee, [self._value(src) for src in call.srcs])
        except RecursionError:
            raise Unsupported("calls that nest so deeply") from None

    def _constant(self, value: int, bits: int) -> Bits:
        domain = self.machine.domain
        return Bits(domain, domain.integer(value, bits), bits)

    def _value(self, src: Src) -> Value:
        return self._frames[-1].values[src.value]

    def _vector(self, src: Src) -> Vector:
        """All the lanes of a source's value; a pointer has one, its address."""
        value = self._frames[-1].values[src.value]
        if isinstance(value, list):
            return value
        if src.value.bit_size != 64:
            raise Unsupported("arithmetic on a pointer")
        return [self.machine.address(value)]

    def _alu(self, alu: Alu) -> Vector:
        op = alu.op
        sources = []
        for src in alu.srcs:
            lanes = self._vector(src)
            sources.append([lanes[lane] for lane in src.swizzle])
        if not op.known:
            return self.machine.seeded(alu, sources)
        if op.result_type == op.source_types[0] == "any":
            return [lane for source in sources for lane in source]
        return self.machine.compute(op, sources, alu)

    def _deref(self, deref: Deref) -> Value:
        machine = self.machine
        if deref.variable is not None:
            return machine.variable(deref.variable)
        parent = self._value(deref.srcs[0])
        if deref.kind == DEREF_CAST:
            return machine.cast(parent, deref)
        if deref.kind == DEREF_STRUCT:
            return machine.member(parent, deref.index)
        if deref.kind == DEREF_WILDCARD:
            return machine.every_element(parent)
        if len(deref.srcs) > 1:
            index = self._vector(deref.srcs[1])[0]
        else:
            index = self._constant(deref.index % 2**64, 64)
        if deref.kind == DEREF_ARRAY:
            return machine.element(parent, index)
        return machine.neighbour(parent, index, deref.root()[PTR_STRIDE])

    def _intrinsic(self, instr: Intrinsic) -> Value:
        info, unread = instr.info, unread_part(instr)
        if not unread and not info.known:
            return self._unknown_intrinsic(instr)
        if unread or info.meaning is None:
            raise Unsupported(f"@{info.name}" + f" with {unread}" * bool(unread))
        sources = []
        for type, src in zip(info.source_types, instr.srcs, strict=True):
            value = self._value(src) if type.is_deref else self._vector(src)
            sources.append(value[0] if type.lanes == 1 else value)
        return info.meaning(self.machine, instr, *sources)

    def _unknown_intrinsic(self, instr: Intrinsic) -> Vector | None:
        """It counts as an effect too, unless Mesa's name for it says that it only loads."""
        if any(isinstance(src.value, Deref) for src in instr.srcs):
            raise Unsupported(f"@{instr.info.name}, which is unknown and takes a deref")
        sources = [self._vector(src) for src in instr.srcs]
        if instr.write_mask and sources:
            sources[0] = [lane for n, lane in enumerate(sources[0]) if instr.write_mask >> n & 1]
        if not (instr.components and instr.info.name.startswith("load_")):
            types = [_made_as(src.value) for src in instr.srcs]
            self.machine.record(signature_of(instr), sources, types)
        return self.machine.seeded(instr, sources) or None

    def _opaque(self, instr: Opaque) -> None:
        if instr.op not in _MESH_EFFECTS:
            return _skip_debug_output(instr)
        counts: list[Vector] = []
        sources = iter(instr.srcs)
        for operand in instr.operands[:3]:  # a payload may follow
            if isinstance(operand, Constant):
                counts.append([self._constant(sum(operand.values), 32)])
            elif isinstance(operand, Symbol):
                counts.append(self.machine.symbol(operand))
            else:
                counts.append(self._vector(next(sources)))
        self.machine.record(instr.op, [[count[0] for count in counts]], ["uint"])
        if _MESH_EFFECTS[instr.op]:
            self.machine.suspend()
        return None

    def _tex(self, tex: Tex) -> Vector:
        info, unread = texture_op(tex.op), unread_part(tex)
        if unread or info.meaning is None:
            raise Unsupported(f"the texture operation {tex.op}" + f" with {unread}" * bool(unread))
        sources = {
            role: self._value(src) if info.sources[role].is_deref else self._vector(src)
            for role, src in zip(tex.roles, tex.srcs, strict=True)
        }
        return run_texture(self.machine, tex, sources)


def _made_as(value: Instr) -> str:
    """Its likeliest type, to show it by."""
    while isinstance(value, Alu) and value.op.result_type == "any" and value.op.known:
        value = value.srcs[-1].value
    return "float" if isinstance(value, Alu) and value.op.result_type == "float" else "uint"


def _skip_debug_output(instr: Opaque) -> None:
    """Debug output and debug information do nothing; there is no model for the rest."""
    first = instr.operands[0] if instr.operands else None
    if not isinstance(first, Text) or instr.op != "OpExtInst":
        raise Unsupported(instr.op)
    if not first.value.startswith("NonSemantic.") or instr.first_use is not None:
        raise Unsupported(f"an instruction of {first.value}")
