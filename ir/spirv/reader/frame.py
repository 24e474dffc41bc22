"""A builder for one function, which turns SPIR-V IDs into SSA values and derefs."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.flags import AUTHOR_TYPE, AUTHOR_TYPES, NO_FLAGS, Flags
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Deref, LoadSymbol, Opaque, SourceOperand, Undef
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import (
    SAMPLER,
    Constant,
    Image,
    Numeric,
    OpaqueType,
    Pointer,
    Symbol,
    Type,
    without_arrays,
)
from nirkit.ir.edit.builder import Builder, open_types, whole
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import PTR_STRIDE
from nirkit.ir.spirv.reader.module import Module, mode_of, storage_of
from nirkit.ir.spirv.reader.named_products import NamedProducts
from nirkit.ir.spirv.reader.values import (
    Address,
    Computed,
    Handle,
    Literal,
    Named,
    Value,
    malformed,
)

FOR_GOOD: Final = -1


class Frame(Builder):
    """`flags` are those of the instruction being read, and `located` just its place."""

    def __init__(self, module: Module, function: Function) -> None:
        super().__init__(function.body.first)
        self.module = module
        self.function = function
        self.values: dict[int, Value] = {}
        self.located: Flags = NO_FLAGS
        self.scoped: Flags = NO_FLAGS  # the debug scope alone
        self.epoch = 0  # moves on at each block, and whenever memory may have been written
        self.anchors: list[Instr] = []
        self.result: Deref | None = None
        self.tables: dict[Value, Deref] = {}  # read-only temporaries, by the constant they hold
        self.products = NamedProducts()
        self._literals: dict[Value, Lanes] = {}
        self._prologue = self.anchor()

    def anchor(self) -> Instr:
        """Mark this place, so that instructions can be put here later."""
        anchor = Undef(32, 1)
        self.insert(anchor)
        self.anchors.append(anchor)
        return anchor

    def at_prologue(self) -> Builder:
        return Builder(self._prologue.block, self._prologue)

    def value(self, id: int) -> Value:
        found = self.values.get(id)
        return found if found is not None else self.module.value(id)

    def lanes(self, id: int) -> Lanes:
        return self.lanes_of(self.value(id))

    def ssa(self, id: int) -> Instr:
        return self.mov(self.lanes_of(self.value(id)))

    def lanes_of(self, value: Value) -> Lanes:
        if isinstance(value, Computed):
            return value.lanes
        if isinstance(value, Literal) and value.type.components:
            found = self._literals.get(value)
            if found is None:
                found = self._literals[value] = whole(self._materialize(value))
            return found
        if isinstance(value, (Address, Named)):
            # A deref may not be stored or chosen between, but a copy of the pointer may.
            copy = Opaque("OpCopyObject", [SourceOperand(value.type)], value.type)
            copy.pure = True
            copy.add_src(self.deref_of(value))
            self.insert(copy)
            return whole(copy)
        if isinstance(value, Handle):
            raise NirError(f"a {value.type.name} is not supported as a result or in a phi")
        raise malformed(f"a {value.type.name} is used as a scalar or vector")

    def define(self, inst: list[int], instr: Instr) -> None:
        """`instr` was made for this instruction, and is its result."""
        name = self.module.names.get(inst[2])
        if name is not None and not instr.name:
            instr.name = name
        self.define_lanes(inst, whole(instr))
        remember_type(instr, self.module.type(inst[1]))

    def define_lanes(self, inst: list[int], lanes: Lanes) -> None:
        self.values[inst[2]] = computed(self.module.type(inst[1]), lanes)

    def deref(self, id: int) -> Deref:
        return self.deref_of(self.value(id))

    def deref_of(self, pointer: Value) -> Deref:
        if isinstance(pointer, Address):
            return pointer.deref
        if isinstance(pointer, Named):
            return self.deref_var(pointer.variable)
        type = pointer.type
        if not isinstance(type, Pointer):
            raise malformed(f"a {type.name} is used as a typed pointer")
        address = self.mov(self.lanes_of(pointer))
        cast = self.deref_cast(address, mode_of(type.storage, type.pointee), type.pointee)
        if type.stride:
            cast.indices = PTR_STRIDE(type.stride)
        return cast

    def deref_as(self, id: int, pointee: Type) -> Deref:
        """As `deref`, but an untyped pointer is taken to point at `pointee`."""
        pointer = self.value(id)
        if isinstance(pointer.type, Pointer):
            return self.deref_of(pointer)
        mode = mode_of(storage_of(pointer.type), pointee)
        base = self.deref_of(pointer) if isinstance(pointer, Named) else self.ssa(id)
        return self.deref_cast(base, mode, pointee)

    def temporary(self, type: Type, name: str = "") -> Deref:
        return self.deref_var(self.function.add_local(name, type))

    def _materialize(self, literal: Literal) -> Instr:
        type, operand = literal.type, literal.operand
        instr: Instr
        if isinstance(operand, Constant):
            instr = Const(type.bit_size, operand.values or (0,) * type.components)
        elif isinstance(operand, Symbol):
            instr = LoadSymbol(operand)
        else:
            instr = Undef(type.bit_size, type.components)
        self._prologue.block.insert(instr, self._prologue)
        return instr


def remember_type(instr: Instr, type: Type) -> None:
    """Note the author's type on an operation that was made for it, if the opcode leaves it open."""
    if isinstance(instr, Alu) and isinstance(type, Numeric):
        bits = AUTHOR_TYPES.get(type.base, 0) & open_types(instr)
        if bits and not instr.flags.bits & AUTHOR_TYPE:
            instr.flags = instr.flags.with_bits(bits)


def computed(type: Type, lanes: Lanes) -> Computed:
    if lanes.value.bit_size != type.bit_size or len(lanes.swizzle) != type.components:
        raise malformed(f"the operands do not give a {type.name}")
    return Computed(type, lanes)


def is_handle(type: Type) -> bool:
    """Whether a value of this type stays a deref."""
    inner = without_arrays(type)
    return inner is SAMPLER or isinstance(inner, Image)


def holds_handle(deref: Deref) -> bool:
    if deref.mode & (modes.UNIFORM | modes.IMAGE) == 0:
        return deref.mode == modes.OTHER and is_handle(deref.type)  # tile images, for one
    return is_handle(deref.type) or isinstance(without_arrays(deref.type), OpaqueType)
