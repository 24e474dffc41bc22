"""What the walker needs of a machine beyond what meanings do: masks, calls and derefs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeAlias, TypeVar

from nirkit.ir.core.constructs import Case, Loop, Switch
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import Symbol
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.machine import Machine, Pointer, Vector

T = TypeVar("T")

# Whatever a machine uses for a set of invocations that wait.
Waiting: TypeAlias = Any
# A `Vector`, or else a `Pointer`, which is never a list.
Value: TypeAlias = Any


class SteeredMachine(Machine, Protocol):
    @property
    def anyone(self) -> bool:
        """False only if it is certain that no invocation is active."""

    def suspend(self, unless: Bits | None = None) -> Waiting:
        """Take out the active invocations, but for those in which `unless` is not 0."""

    def suspend_by_case(self, selector: Bits, switch: Switch) -> dict[Case, Waiting]:
        """Take out all the active invocations. A case that none enters may be left out."""

    def resume(self, waiting: Waiting) -> None: ...
    def merged(self, new: Value, old: Value) -> Value:
        """`new` in the active invocations, and `old` in the others."""

    def iterations(self, loop: Loop) -> Iterator[None]:
        """Yield once for each time that the walker is to go through the loop."""

    def spend(self, steps: int) -> None:
        """Count instructions against the machine's budget."""

    def frame(self, arguments: list[Value]) -> AbstractContextManager[None]:
        """One call of a function, with its own local variables."""

    def symbol(self, symbol: Symbol) -> Vector: ...
    def variable(self, variable: Variable) -> Pointer: ...
    def member(self, pointer: Pointer, index: int) -> Pointer: ...
    def element(self, pointer: Pointer, index: Bits) -> Pointer: ...
    def every_element(self, pointer: Pointer) -> Pointer: ...
    def neighbour(self, pointer: Pointer, index: Bits, stride: int) -> Pointer:
        """`index` times `stride` bytes further on; a stride of 0 is the size of what is there."""

    def cast(self, source: Value, cast: Deref) -> Pointer: ...
    def address(self, pointer: Pointer) -> Bits:
        """The 64-bit device address."""


class Suspending(ABC):
    """Gives `only_where` to a machine that can suspend and resume its invocations."""

    @abstractmethod
    def suspend(self, unless: Bits | None = None) -> Waiting: ...
    @abstractmethod
    def resume(self, waiting: Waiting) -> None: ...

    def only_where(self, condition: Bits, action: Callable[[], T]) -> T:
        others = self.suspend(unless=condition)
        result = action()
        self.resume(others)
        return result
