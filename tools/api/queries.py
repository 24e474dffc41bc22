"""What a user's pass may ask about a function, an instruction, a variable or a type."""

from __future__ import annotations

from nirkit.ir.core import types
from nirkit.ir.core.constructs import Loop, enclosing_loop
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Block, Instr, Phi, Src
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.modes import MODE_NAMES
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.edit import dominance
from nirkit.ir.ops import effects, speculation
from nirkit.passes.analysis import loops
from nirkit.passes.analysis.divergence import function_divergence

_MOST_TRIPS = 4096
_KINDS = {
    types.Matrix: "matrix",
    types.Array: "array",
    types.Struct: "struct",
    types.Image: "image",
    types.Pointer: "pointer",
}


class Analysis:
    """Facts about a function as it is now. Make another after editing its control flow."""

    def __init__(self, function: Function) -> None:
        function.invalidate()
        dominance.require_dominance(function)
        self._function = function
        self._divergence = function_divergence(function)
        self.loops: list[Loop] = list(loops.function_loops(function))

    def dominates(self, a: Block, b: Block) -> bool:
        return dominance.dominates(a, b)

    def immediate_dominator(self, block: Block) -> Block | None:
        return block.idom

    def common_dominator(self, a: Block, b: Block) -> Block:
        """A block that is never reached places no demand."""
        if a.reachable and b.reachable:
            return dominance.common_dominator(a, b)
        return a if a.reachable else b if b.reachable else self._function.body.first

    def loop_of(self, block: Block) -> Loop | None:
        return enclosing_loop(block)

    def trip_count(self, loop: Loop) -> int | None:
        trips = loops.count_trips(loop, _MOST_TRIPS, FloatControls(self._function.shader))
        return None if trips is None else trips.count

    def is_divergent(self, value: Instr | Src) -> bool:
        if isinstance(value, Src):
            return self._divergence.is_divergent_use(value)
        return self._divergence.is_divergent(value)


def can_move(instr: Instr) -> bool:
    """Whether it gives the same result in any block that its own dominates."""
    return (
        not isinstance(instr, Phi) and effects.is_pure(instr) and not effects.is_convergent(instr)
    )


def can_speculate(instr: Instr) -> bool:
    """Whether it may also run where it would not have."""
    return speculation.can_speculate(instr)


def mode_of(place: Variable | Deref) -> str:
    """As it prints, such as "ssbo". A deref that may be in several has them joined by `|`."""
    return "|".join(name for mode, name in MODE_NAMES.items() if place.mode & mode)


def kind_of(type: types.Type) -> str:
    if isinstance(type, types.Numeric):
        return type.base
    return "sampler" if type is types.SAMPLER else _KINDS.get(type.__class__, "other")
