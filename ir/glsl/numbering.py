"""Number the locations and bindings that an OpenGL source leaves to the linker.

glslang's own numbers follow the order of use, and ignore the explicit ones. Ours go around those,
in the order of the names, so that stages which declare the same varyings agree.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from nirkit.ir.glsl.builtins import VARYING_OFFSETS
from nirkit.ir.glsl.glslang import PREFIX
from nirkit.ir.glsl.module import Module, string_of
from nirkit.ir.glsl.tokens import GlslDeclaration
from nirkit.ir.spirv.khronos import op

# Khronos's numbers for the decorations and storage classes that matter here.
_BLOCK, _BUFFER_BLOCK, _PATCH, _LOCATION, _BINDING = 2, 3, 15, 30, 33
_STORAGE = {0: "uniform", 1: "in", 2: "uniform", 3: "out", 10: "uniform", 12: "uniform"}

_ONE_FOR_EACH_VERTEX = {"in": ("tesc", "tese", "geom"), "out": ("tesc", "mesh")}


class _Variable(NamedTuple):
    name: str  # of the block, for a block: stages may name its instance differently
    storage: str
    id: int
    type: int
    is_resource: bool


class _Claim(NamedTuple):
    is_last: bool
    name: str
    size: int
    decoration: list[int]  # its last word is the number


def renumber(module: Module, stage: str, declarations: Sequence[GlslDeclaration]) -> list[str]:
    """Says what it numbered, in the words of `NUMBERED_BY_NAME`.

    `declarations` are those of the source, which tell the explicit numbers from glslang's.
    """
    numbered = []
    index = _Index(module)
    for storage, qualifier, decoration in (
        ("in", "location", _LOCATION),
        ("out", "location", _LOCATION),
        ("uniform", "location", _LOCATION),
        ("uniform", "binding", _BINDING),
    ):
        explicit = {
            word
            for each in declarations
            if qualifier in each.layout and each.storage.replace("buffer", "uniform") == storage
            for word in each.words
        }
        taken: set[int] = set()
        claims = []
        for variable in index.variables:
            if variable.storage != storage:
                continue
            found = index.decorations.get((variable.id, decoration))
            if members := index.member_locations(variable):
                taken.update(members)
                if found and variable.name not in explicit:
                    module.instructions.remove(found)
            elif found:
                size = index.size(variable, stage, decoration)
                if variable.name in explicit:
                    taken.update(range(found[-1], found[-1] + size))
                else:
                    # glslang binds plain uniforms too; they must not use up the texture units.
                    is_last = decoration == _BINDING and not variable.is_resource
                    claims.append(_Claim(is_last, variable.name.removeprefix(PREFIX), size, found))
        _assign(sorted(claims), taken, are_varyings=(stage, storage) != ("vert", "in"))
        if (stage, storage) not in (("vert", "in"), ("frag", "out")):
            what = qualifier if storage == "uniform" else storage
            numbered += [f"{what} {claim.name}" for claim in sorted(claims)]
    return numbered


def _assign(claims: list[_Claim], taken: set[int], are_varyings: bool) -> None:
    old_varyings = [claim for claim in claims if are_varyings and claim.name in VARYING_OFFSETS]
    for claim in claims:
        if claim not in old_varyings:
            spans = (range(first, first + claim.size) for first in itertools.count())
            span = next(span for span in spans if taken.isdisjoint(span))
            taken.update(span)
            claim.decoration[-1] = span.start
    for claim in old_varyings:
        claim.decoration[-1] = max(taken, default=-1) + 1 + VARYING_OFFSETS[claim.name]


class _Index:
    """A module's global variables, with their types and decorations."""

    def __init__(self, module: Module) -> None:
        self.decorations = {(each[1], each[2]): each for each in module.having(op.OpDecorate)}
        self._member_decorations = module.having(op.OpMemberDecorate)
        self._types = {
            each[1]: each
            for each in module.instructions
            if op.OpTypeVoid <= each[0] <= op.OpTypePointer
        }
        constants = module.having(op.OpConstant) + module.having(op.OpSpecConstant)
        self._constants = {each[2]: each[3] for each in constants}
        names = {each[1]: string_of(each[2:]) for each in module.having(op.OpName)}
        self.variables = []
        for _, pointer, id, storage, *_ in module.having(op.OpVariable):
            if storage in _STORAGE:
                type_ = self._types[pointer][3]
                element = self._without_arrays(type_)[0]
                is_block = any((element, d) in self.decorations for d in (_BLOCK, _BUFFER_BLOCK))
                name = names.get(element if is_block else id, "")
                is_resource = is_block or self._is_opaque(element)
                self.variables.append(_Variable(name, _STORAGE[storage], id, type_, is_resource))

    def size(self, variable: _Variable, stage: str, decoration: int) -> int:
        """How many bindings or locations it takes."""
        type_ = variable.type
        if decoration == _BINDING:
            return self._without_arrays(type_)[1]
        if stage in _ONE_FOR_EACH_VERTEX.get(variable.storage, ()) and not self._is_patch(variable):
            if self._types[type_][0] == op.OpTypeArray:
                type_ = self._types[type_][2]
        return self._locations(type_, variable.storage == "uniform")

    def member_locations(self, variable: _Variable) -> list[int]:
        block = self._without_arrays(variable.type)[0]
        return [
            each[4] + offset
            for each in self._member_decorations
            if (each[1], each[3]) == (block, _LOCATION) and variable.storage != "uniform"
            for offset in range(self._locations(self._types[block][2 + each[2]], False))
        ]

    def _is_opaque(self, type_: int) -> bool:
        return self._types.get(type_, [0])[0] in (op.OpTypeImage, op.OpTypeSampledImage)

    def _is_patch(self, variable: _Variable) -> bool:
        block = self._without_arrays(variable.type)[0]
        return (variable.id, _PATCH) in self.decorations or any(
            (each[1], each[3]) == (block, _PATCH) for each in self._member_decorations
        )

    def _without_arrays(self, type_: int) -> tuple[int, int]:
        """The innermost element's type, and how many there are."""
        count = 1
        while type_ in self._types and self._types[type_][0] == op.OpTypeArray:
            _, _, type_, length = self._types[type_]
            count *= self._constants.get(length, 1)
        return type_, count

    def _locations(self, type_: int, is_uniform: bool) -> int:
        element, count = self._without_arrays(type_)
        opcode, _, *operands = self._types.get(element, [op.OpTypeVoid, element])
        if opcode == op.OpTypeStruct:
            return count * sum(self._locations(member, is_uniform) for member in operands)
        if opcode == op.OpTypeMatrix and not is_uniform:
            return count * operands[1] * self._locations(operands[0], is_uniform)
        if opcode == op.OpTypeVector and not is_uniform:
            is_wide = operands[1] > 2 and self._types[operands[0]][2:3] == [64]
            return count * (2 if is_wide else 1)
        return count
