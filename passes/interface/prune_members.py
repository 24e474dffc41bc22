"""Remove members that nothing reads from uniform blocks and push constants.

The others keep their offsets, so the host writes the same bytes; only reflection sees less. GLSL ES
and HLSL cannot declare a block with holes, so members go only from the end, and a long run in the
middle becomes one array of padding. Run it last: a use in dead code counts.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import DEREF_STRUCT, Deref
from nirkit.ir.core.shader import CONTROL_FLOW, Shader, Variable
from nirkit.ir.core.types import Array, Member, Struct, Type, array, numeric, without_arrays
from nirkit.passes.analysis.variable_usage import shader_usage
from nirkit.passes.context import Context
from nirkit.passes.interface.prune_interface import lowered_modes
from nirkit.passes.registry import shader_pass

_BLOCKS: Final = modes.UBO | modes.PUSH_CONST
_ROW: Final = 16  # bytes: every layout aligns a vec4 so
_FEWEST_PADDED: Final = 4  # members; declaring the array costs about as much as three


@shader_pass("prune-members", "Remove the members of uniform blocks that are unread", CONTROL_FLOW)
def prune_members(shader: Shader, context: Context) -> bool:
    pruned = _BLOCKS & ~lowered_modes(shader)
    usages = shader_usage(shader, pruned)
    variables = [
        each
        for each in shader.variables
        if each.mode & pruned and (each not in usages or not usages[each].escapes)
    ]
    derefs = [deref for each in variables if each in usages for deref in usages[each].derefs]
    pruner = _Pruner(derefs)
    if not any([pruner.prune(variable) for variable in variables]):
        return False
    for deref in derefs:  # each after its parent
        parent = deref.parent
        if deref.variable is not None:
            deref.type = deref.variable.type
        elif parent is not None:
            if parent.type in pruner.positions:
                deref.index = pruner.positions[parent.type][deref.index]
            deref.type = parent.type.child(deref.index)
    return True


class _Pruner:
    """`positions` gives, for each new struct, where the members of the old one have gone."""

    def __init__(self, derefs: list[Deref]) -> None:
        self.positions: dict[Type, dict[int, int]] = {}
        self._read: dict[Type, set[int]] = {}
        self._whole: set[Type] = set()
        self._pruned: dict[Type, Type] = {}
        for deref in derefs:
            parent = deref.parent
            if deref.kind == DEREF_STRUCT and parent is not None:
                self._read.setdefault(parent.type, set()).add(deref.index)
            if not all([isinstance(use.user, Deref) for use in deref.uses()]):
                self._whole.add(without_arrays(deref.type))

    def prune(self, variable: Variable) -> bool:
        old = variable.type
        if isinstance(old, Array):
            variable.type = array(
                self._type(old.element), old.length, old.stride, old.length_symbol
            )
        else:
            variable.type = self._type(old)
        return variable.type is not old

    def _type(self, type: Type) -> Type:
        if not isinstance(type, Struct) or type in self._whole or not _is_laid_out(type):
            return type
        if type not in self._pruned:
            self._pruned[type] = self._struct(type)
        return self._pruned[type]

    def _struct(self, old: Struct) -> Struct:
        new = Struct(old.name)
        new.decorations = old.decorations
        positions: dict[int, int] = {}
        start = 0
        for index in sorted(self._read.get(old, {0})):  # a struct may not be empty
            for member in _padded(old.members[start : index + 1]):
                new.add(member)
            positions[index], start = new.length - 1, index + 1
        last = new.members[-1]
        if last.offset % _ROW == 0:  # nothing follows it, so it may shrink too
            new.members[-1] = Member(last.name, self._type(last.type))
            new.members[-1].qualify_like(last)
        if new.length == old.length and new.members[-1].type is last.type:
            return old
        self.positions[new] = positions
        return new


def _is_laid_out(struct: Struct) -> bool:
    offsets = [member.offset for member in struct.members]
    return not struct.inferred and min(offsets, default=-1) >= 0 and offsets == sorted(offsets)


def _padded(run: list[Member]) -> list[Member]:
    """Only the last of these is read. Padding takes the place of whole rows before it."""
    starts = [index for index, member in enumerate(run) if member.offset % _ROW == 0]
    if not starts or starts[-1] - starts[0] < _FEWEST_PADDED:
        return run
    offset = run[starts[0]].offset
    rows = (run[starts[-1]].offset - offset) // _ROW
    padding = Member("", array(numeric("float", 32, 4), rows, _ROW))
    padding.offset = offset
    return [*run[: starts[0]], padding, *run[starts[-1] :]]
