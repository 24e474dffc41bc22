"""Insert instructions at a cursor."""

from __future__ import annotations

from nirkit.ir.core.access import PLAIN, Access
from nirkit.ir.core.constructs import If, Loop, Switch, enclosing_loop
from nirkit.ir.core.flags import AS_FLOAT, AUTHOR_TYPE, EXACT, NO_FLAGS, PROMISES, Flags
from nirkit.ir.core.graph import IDENTITY, Block, Body, Construct, Instr, Jump, Lanes, Phi
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Alu,
    Const,
    Deref,
    Intrinsic,
    Tex,
    Undef,
)
from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.core.op_info import HAS_WRITE_MASK
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import Type
from nirkit.ir.edit.control import insert_construct
from nirkit.ir.ops.alu.table import OPCODES, vec_opcode
from nirkit.ir.ops.indices import DEST_TYPE
from nirkit.ir.ops.intrinsics import (
    COPY_DEREF,
    LOAD_DEREF,
    STORE_DEREF,
    intrinsic_named,
)


def whole(value: Instr) -> Lanes:
    return Lanes(value, IDENTITY[value.components])


def lane(value: Instr | Lanes, index: int) -> Lanes:
    if isinstance(value, Lanes):
        return Lanes(value.value, (value.swizzle[index],))
    return Lanes(value, (index,))


def open_types(alu: Alu) -> int:
    """The author's types that it can have: none if its opcode settles that, or gives no code."""
    op = alu.op
    if alu.bit_size == 1 or op.result_type in ("float", "bool"):
        return 0
    if op.result_type == "any":
        return 0 if op.source_types[0] == "any" else AUTHOR_TYPE
    return AUTHOR_TYPE & ~AS_FLOAT


def before(instr: Instr) -> Builder:
    """A builder for what is to replace `instr`: it has its flags, and inserts just before it."""
    builder = Builder(instr.block, instr)
    builder.flags = instr.flags.without_bits(PROMISES)
    builder.line = instr.line
    return builder


def after(instr: Instr) -> Builder:
    block = instr.block
    return Builder(block, block.after_phis() if isinstance(instr, Phi) else instr.next)


def at_start(block: Block) -> Builder:
    return Builder(block, block.after_phis())


def at_end(block: Block) -> Builder:
    """Before the block's jump, if it has one."""
    return Builder(block, block.jump)


class Builder:
    """Inserts before `cursor`, or at the end of `block`. What it makes gets its `flags`."""

    def __init__(self, block: Block, cursor: Instr | None = None) -> None:
        self.block = block
        self.cursor = cursor
        self.flags: Flags = NO_FLAGS
        self.line = 0

    def set_exact(self, exact: bool) -> None:
        self.flags = self.flags.with_bits(EXACT) if exact else self.flags.without_bits(EXACT)

    def insert(self, instr: Instr) -> None:
        instr.flags = self.flags
        instr.line = self.line
        self.block.insert(instr, self.cursor)

    def move(self, instr: Instr) -> None:
        """Bring an instruction here from where it is, with its sources, uses and flags."""
        if instr is self.cursor:
            self.cursor = instr.next
        instr.detach()
        self.block.insert(instr, self.cursor)

    def const(self, bit_size: int, values: tuple[int, ...]) -> Const:
        instr = Const(bit_size, values)
        self.block.insert(instr, self.cursor)
        return instr

    def integer(self, value: int, bit_size: int = 32) -> Const:
        return self.const(bit_size, (value & (1 << bit_size) - 1,))

    def real(self, value: float, bit_size: int = 32) -> Const:
        return self.const(bit_size, (float_to_bits(value, bit_size),))

    def boolean(self, value: bool) -> Const:
        return self.const(1, (int(value),))

    def undef(self, bit_size: int, components: int) -> Undef:
        instr = Undef(bit_size, components)
        self.block.insert(instr, self.cursor)
        return instr

    def alu(self, name: str, *operands: Instr | Lanes) -> Alu:
        """The operation with this name; a scalar operand is spread over the others' lanes."""
        sources = [each if isinstance(each, Lanes) else whole(each) for each in operands]
        return self.apply(OPCODES[name], sources)

    def apply(self, op: Opcode, sources: list[Lanes]) -> Alu:
        bit_size, components = op.result_bits, op.result_size
        for position, source in enumerate(sources):
            if bit_size == 0 and op.source_bits[position] == 0:
                bit_size = source.value.bit_size
            if op.result_size == 0 and op.source_sizes[position] == 0:
                components = max(components, len(source.swizzle))
        instr = Alu(op, bit_size, components)
        for position, source in enumerate(sources):
            swizzle = source.swizzle
            if len(swizzle) == 1 and components > 1 and op.source_sizes[position] == 0:
                swizzle = swizzle * components
            instr.add_src(source.value, swizzle)
        self.insert(instr)
        if instr.flags.bits & AUTHOR_TYPE:
            instr.flags = instr.flags.without_bits(AUTHOR_TYPE & ~open_types(instr))
        return instr

    def mov(self, source: Lanes) -> Instr:
        """These lanes as a value of their own, which is the value itself if they are all of it."""
        return source.value if source.is_whole() else self.apply(vec_opcode(1), [source])

    def vec(self, scalars: list[Lanes]) -> Instr:
        """Gather single lanes, with no more instructions than it takes."""
        first = scalars[0].value
        for scalar in scalars:
            if scalar.value is not first:
                return self.apply(vec_opcode(len(scalars)), scalars)
        return self.mov(Lanes(first, tuple([scalar.swizzle[0] for scalar in scalars])))

    def deref_var(self, variable: Variable) -> Deref:
        instr = Deref(DEREF_VAR, variable.mode, variable.type)
        instr.variable = variable
        self.insert(instr)
        return instr

    def deref_struct(self, parent: Deref, member: int) -> Deref:
        return self._step(DEREF_STRUCT, parent, member)

    def deref_array(self, parent: Deref, index: int | Instr) -> Deref:
        if isinstance(index, int):
            return self._step(DEREF_ARRAY, parent, index)
        instr = self._step(DEREF_ARRAY, parent, 0)
        instr.add_src(index)
        return instr

    def deref_wildcard(self, parent: Deref) -> Deref:
        return self._step(DEREF_WILDCARD, parent, 0)

    def deref_cast(self, pointer: Instr, mode: int, type: Type) -> Deref:
        instr = Deref(DEREF_CAST, mode, type)
        instr.add_src(pointer)
        self.insert(instr)
        return instr

    def follow(self, parent: Deref, steps: list[Deref]) -> Deref:
        """Take from `parent` the steps that another path takes, such as `other.path()[1:]`."""
        for step in steps:
            parent = self._step(step.kind, parent, step.index)
            if len(step.srcs) > 1:
                parent.add_src(step.srcs[1].value)
            parent.flags = step.flags
        return parent

    def load(self, deref: Deref, access: Access = PLAIN) -> Intrinsic:
        instr = Intrinsic(LOAD_DEREF, deref.type.bit_size, deref.type.components)
        instr.add_src(deref)
        instr.access = access
        self.insert(instr)
        return instr

    def store(
        self, deref: Deref, value: Instr, write_mask: int = -1, access: Access = PLAIN
    ) -> Intrinsic:
        instr = Intrinsic(STORE_DEREF)
        instr.add_src(deref)
        instr.add_src(value)
        instr.write_mask = write_mask & (1 << value.components) - 1
        instr.access = access
        self.insert(instr)
        return instr

    def copy(
        self, target: Deref, source: Deref, access: Access = PLAIN, source_access: Access = PLAIN
    ) -> Intrinsic:
        instr = Intrinsic(COPY_DEREF)
        instr.add_src(target)
        instr.add_src(source)
        instr.access = access
        instr.source_access = source_access
        self.insert(instr)
        return instr

    def intrinsic(
        self,
        name: str,
        sources: list[Instr],
        bit_size: int = 0,
        components: int = 0,
        indices: dict[str, str] | None = None,
    ) -> Intrinsic:
        """A name that the table lacks gives one that may do anything. A store writes all lanes."""
        instr = Intrinsic(intrinsic_named(name), bit_size, components)
        for source in sources:
            instr.add_src(source)
        if instr.info.traits & HAS_WRITE_MASK and instr.info.data < len(sources):
            instr.write_mask = (1 << sources[instr.info.data].components) - 1
        if indices is not None:
            instr.indices = indices
        self.insert(instr)
        return instr

    def tex(
        self, op: str, sources: dict[str, Instr], dest_type: str = "float32", components: int = 4
    ) -> Tex:
        """`sources` are by role, as in `{"texture_deref": ..., "coord": ...}`."""
        instr = Tex(op, dest_type, DEST_TYPE.read(dest_type)[1], components)
        for role, value in sources.items():
            instr.add_role(role, value)
        self.insert(instr)
        return instr

    def jump(self, kind: str, target: Construct | None = None) -> Jump:
        """A break or a continue names the innermost loop, unless it is given a `target`.

        The phis at its target, and at the block's old successor, are the caller's to mend.
        """
        if target is None and kind in ("break", "continue"):
            target = enclosing_loop(self.block)
        jump = Jump(kind, target)
        self.insert(jump)
        return jump

    def begin_if(self, condition: Instr) -> If:
        """Insert an if, and move into its first arm. Go on with `enter` and `leave`."""
        construct = If(condition)
        self._begin(construct)
        return construct

    def begin_switch(self, selector: Instr) -> Switch:
        """Insert a switch with no cases yet. Go on with `add_case`, `enter` and `leave`."""
        construct = Switch(selector)
        insert_construct(construct, self.block, self.cursor)
        return construct

    def begin_loop(self) -> Loop:
        construct = Loop()
        self._begin(construct)
        return construct

    def enter(self, body: Body) -> None:
        self.block, self.cursor = body.last, None

    def leave(self, construct: Construct) -> None:
        self.block, self.cursor = construct.after, construct.after.after_phis()

    def if_phi(self, construct: If, then_value: Instr, else_value: Instr) -> Phi:
        phi = Phi(then_value.bit_size, then_value.components)
        phi.add_incoming(construct.then_body.last, then_value)
        phi.add_incoming(construct.else_body.last, else_value)
        construct.after.insert(phi, construct.after.after_phis())
        return phi

    def _begin(self, construct: Construct) -> None:
        insert_construct(construct, self.block, self.cursor)
        self.enter(construct.bodies[0])

    def _step(self, kind: int, parent: Deref, index: int) -> Deref:
        instr = Deref(kind, parent.mode, parent.type.child(index))
        instr.index = index
        instr.add_src(parent)
        self.insert(instr)
        return instr
