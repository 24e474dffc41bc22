"""Remove the members that nothing reads from uniform blocks and push constants.

The others keep their offsets, so the host writes the same bytes; only reflection sees less.
Run it last: a use in dead code counts.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import DEREF_STRUCT, Deref
from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.types import Array, Member, Struct, Type, array, without_arrays
from nirkit.passes.analysis.variable_usage import shader_usage
from nirkit.passes.context import Context
from nirkit.passes.interface.prune_interface import lowered_modes
from nirkit.passes.registry import shader_pass

_BLOCKS: Final = modes.UBO | modes.PUSH_CONST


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
    if all([pruner.pruned(variable.type) is variable.type for variable in variables]):
        return False
    for deref in reversed(derefs):  # each while its parent still has the old type
        parent = deref.parent
        if deref.kind == DEREF_STRUCT and parent is not None:
            deref.index = pruner.kept(parent.type).index(deref.index)
        deref.type = pruner.pruned(deref.type)
    for variable in variables:
        variable.type = pruner.pruned(variable.type)
    return True


def _is_laid_out(type: Type) -> bool:
    """Without offsets, a struct's members place one another."""
    if not isinstance(type, Struct):
        return True
    return not type.inferred and all([member.offset >= 0 for member in type.members])


class _Pruner:
    def __init__(self, derefs: list[Deref]) -> None:
        self._read: dict[Type, set[int]] = {}
        self._types: dict[Type, Type] = {}
        self._kept: dict[Type, list[int]] = {}
        whole: list[Type] = []
        for deref in derefs:
            parent = deref.parent
            if deref.kind == DEREF_STRUCT and parent is not None:
                self._read.setdefault(parent.type, set()).add(deref.index)
            users = [use.user for use in deref.uses()]
            is_laid_out = _is_laid_out(without_arrays(deref.type))
            if not is_laid_out or not all([isinstance(user, Deref) for user in users]):
                whole.append(deref.type)
        while whole:
            struct = without_arrays(whole.pop())
            if isinstance(struct, Struct) and struct not in self._kept:
                self._kept[struct] = list(range(struct.length))
                whole += [member.type for member in struct.members]

    def kept(self, struct: Type) -> list[int]:
        """A struct may not become empty."""
        if struct not in self._kept:
            self._kept[struct] = sorted(self._read.get(struct, {0}))[: struct.length]
        return self._kept[struct]

    def pruned(self, type: Type) -> Type:
        if type not in self._types:
            self._types[type] = self._built(type)
        return self._types[type]

    def _built(self, type: Type) -> Type:
        if isinstance(type, Array):
            return array(self.pruned(type.element), type.length, type.stride, type.length_symbol)
        if not isinstance(type, Struct) or not _is_laid_out(type):
            return type
        new = Struct(type.name)
        new.decorations = type.decorations
        for index in self.kept(type):
            member = type.members[index]
            new.add(Member(member.name, self.pruned(member.type)))
            new.members[-1].qualify_like(member)
        is_same = [each.type for each in new.members] == [each.type for each in type.members]
        return type if is_same else new
