"""What a SPIR-V ID stands for while a module is read.

Only scalars and vectors become SSA values. Everything else is described here, and costs
instructions when a part of it is needed.
"""

from __future__ import annotations

from nirkit.ir.core.access import Access
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import Operand, Type
from nirkit.ir.errors import NirError


def malformed(problem: str) -> NirError:
    return NirError(f"malformed SPIR-V: {problem}")


class Value:
    """`type` is its SPIR-V type."""

    def __init__(self, type: Type) -> None:
        self.type = type
        self.weight = 1  # about how many instructions it takes to store


class Computed(Value):
    """A scalar, a vector or an address. An extract or a swizzle only changes `lanes`."""

    def __init__(self, type: Type, lanes: Lanes) -> None:
        super().__init__(type)
        self.lanes = lanes


class Literal(Value):
    """A `Constant` or a `Symbol`; undefined without one."""

    def __init__(self, type: Type, operand: Operand | None) -> None:
        super().__init__(type)
        self.operand = operand


class Parts(Value):
    """An aggregate that was put together. The parts that it lacks are those of `base`."""

    def __init__(self, type: Type, parts: dict[int, Value], base: Value | None = None) -> None:
        super().__init__(type)
        self.parts = parts
        self.base = base
        self.weight = 0 if base is None else base.weight
        for part in parts.values():
            self.weight += part.weight


class Loaded(Value):
    """An aggregate as memory held it at `anchor`. A part is loaded there when it is first used.

    It is still in memory while the function's epoch is `epoch`, and for good if that is -1.
    """

    def __init__(self, type: Type, deref: Deref, access: Access, anchor: Instr, epoch: int) -> None:
        super().__init__(type)
        self.deref = deref
        self.access = access
        self.anchor = anchor
        self.epoch = epoch
        self.parts: dict[int, Value] = {}


class Named(Value):
    """A pointer to a variable. Each use gets a deref of its own."""

    def __init__(self, type: Type, variable: Variable) -> None:
        super().__init__(type)
        self.variable = variable


class Address(Value):
    def __init__(self, type: Type, deref: Deref) -> None:
        super().__init__(type)
        self.deref = deref


class Handle(Value):
    """An image, a sampler or an acceleration structure; or a texture paired with `sampler`."""

    def __init__(self, type: Type, deref: Deref, sampler: Deref | None = None) -> None:
        super().__init__(type)
        self.deref = deref
        self.sampler = sampler


class Texel(Value):
    """The result of this OpImageTexelPointer."""

    def __init__(self, type: Type, inst: list[int]) -> None:
        super().__init__(type)
        self.inst = inst
