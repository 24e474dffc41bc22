"""Tell a changed interface from a changed result.

A lowering may move uniforms into a buffer, or read a new system value. The two forms then do not
get the same inputs, so a difference between their results says nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.layout import BYTES, Layout
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Member, Struct, Type, without_arrays
from nirkit.ir.exec.interface.resources import BUFFER_MODES
from nirkit.ir.exec.interface.slots import LOCATION, OF_VERTEX, Key, variable_key
from nirkit.ir.exec.run import Result

_MOST_SCALARS = 1 << 12  # of one variable


class Footprint:
    """What a shader declares, and what its runs have read and written, each by a readable label."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._written: set[str] = set()
        self._guessed_layouts: set[int] | None = None

    def add(self, result: Result) -> None:
        if self._guessed_layouts is None:
            self._guessed_layouts = _modes_with_guessed_layout(result.shader)
            self._known.update(_declared_slots(result))
        self._written |= _written(result)
        self._known |= _used(result) | self._written | result.resources.labels()

    def change_in(self, after: Result) -> str:
        """How the interface differs in a run of a later form, in words; empty if it does not."""
        if new := _used(after) - self._known:
            return f"only the later form has {min(new)}"
        if (new := _written(after) - self._known) and (old := self._written - _written(after)):
            return f"{min(new)} is written in place of {min(old)}"
        lost = (self._guessed_layouts or set()) - _modes_with_guessed_layout(after.shader)
        if any(memory.mode in lost for memory in after.resources.heap.buffers.values()):
            return "a block's members became offsets, and the dump does not give its layout"
        return ""


def _used(result: Result) -> set[str]:
    return {_slot("input", key) for key in result.inputs} | result.resources.labels_in_use()


def _written(result: Result) -> set[str]:
    return {_slot("output", key) for key in result.outputs}


def _declared_slots(result: Result) -> Iterator[str]:
    for variable in result.shader.variables:
        if variable.mode & (modes.SHADER_IN | modes.SYSTEM | modes.SHADER_OUT):
            kind = "output" if variable.mode == modes.SHADER_OUT else "input"
            shape = result.resources.scalars.of(variable)
            for offset in range(min(shape.size, _MOST_SCALARS)):
                yield _slot(kind, variable_key(variable, shape, offset, result.grid.stage)[0])


def _slot(kind: str, key: Key) -> str:
    family = key[0].partition(OF_VERTEX)[0]
    return f"{kind} {family} {key[1] // 4}" if family == LOCATION else f"{kind} {family}"


def _modes_with_guessed_layout(shader: Shader) -> set[int]:
    return {
        instr.mode
        for function in shader.functions
        for instr in function.instructions()
        if isinstance(instr, Deref) and instr.mode & BUFFER_MODES and _inferred(instr.type)
    }


def _inferred(type: Type) -> Struct | None:
    block = without_arrays(type)
    return block if isinstance(block, Struct) and block.inferred else None


def share_guessed_layouts(shaders: Sequence[Shader]) -> None:
    """Give each struct that these dumps do not declare the same members and offsets in all.

    The reader lays members out in the order of their first use, which passes change.
    """
    by_name: dict[str, dict[Struct, None]] = {}
    for function in (function for shader in shaders for function in shader.functions):
        for instr in function.instructions():
            if isinstance(instr, Deref) and (struct := _inferred(instr.type)):
                by_name.setdefault(struct.name, {})[struct] = None
    for structs in by_name.values():
        members = {member.name: member for struct in structs for member in struct.members}
        for struct in structs:
            present = {member.name for member in struct.members}
            for name in (name for name in members if name not in present):
                struct.add(Member(name, members[name].type))
    layout = Layout(BYTES)
    shapes = [layout.shape(next(iter(structs))) for structs in by_name.values()]
    for structs, shape in zip(by_name.values(), shapes, strict=True):
        offsets = {step[1:]: offset for step, offset, _ in shape.parts()}
        for member in (member for struct in structs for member in struct.members):
            member.offset = offsets[member.name]
