"""Rewrite the phis, copies and texture operations that have no instruction in SPIR-V."""

from __future__ import annotations

from nirkit.ir.core.graph import Phi
from nirkit.ir.core.instructions import DEREF_WILDCARD, Deref, Intrinsic
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.edit.builder import Builder, at_end, at_start, before, lane, whole
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.passes.analysis.spirv_support import MOST_LANES
from nirkit.passes.context import Context
from nirkit.passes.legalize._levels import give_levels
from nirkit.passes.registry import shader_pass


@shader_pass("legalize-forms", "Split wide phis and wildcard copies; give `tex` a level.")
def legalize_forms(shader: Shader, context: Context) -> bool:
    split = [_split_forms(function) for function in shader.functions]
    return give_levels(shader, context) or any(split)


def _split_forms(function: Function) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Phi) and instr.components > MOST_LANES:
            _split_phi(instr)
        elif isinstance(instr, Intrinsic) and instr.info is COPY_DEREF and _has_wildcard(instr):
            _expand_wildcards(instr)
        else:
            continue
        progress = True
    return progress


def _has_wildcard(copy: Intrinsic) -> bool:
    return any([step.kind == DEREF_WILDCARD for step in copy.deref().path()])


def _split_phi(phi: Phi) -> None:
    scalars: list[Phi] = []
    for index in range(phi.components):
        scalar = Phi(phi.bit_size, 1)
        scalar.flags = phi.flags
        for src in phi.srcs:
            scalar.add_incoming(src.block, at_end(src.block).mov(lane(src.value, index)))
        phi.block.insert(scalar, phi)
        scalars.append(scalar)
    phi.replace_with(at_start(phi.block).vec([whole(scalar) for scalar in scalars]))


def _expand_wildcards(copy: Intrinsic) -> None:
    count = 1
    for step in copy.deref().path():
        if step.kind == DEREF_WILDCARD:
            count *= step.parent.type.length if step.parent is not None else 0
    if not 0 < count <= MAX_INSTRUCTIONS // 8:
        raise NirError("SPIR-V cannot copy through a wildcard of this length", line=copy.line)
    builder = before(copy)
    for number in range(count):
        target, source = [_element(builder, copy.deref(side), number) for side in (0, 1)]
        builder.copy(target, source, copy.access.aligned(0), copy.source_access.aligned(0))
    copy.remove()


def _element(builder: Builder, deref: Deref, number: int) -> Deref:
    """The path with its wildcards replaced by the digits of `number`."""
    path = deref.path()
    found = path[0]
    for step in path[1:]:
        if step.kind == DEREF_WILDCARD:
            number, index = divmod(number, found.type.length)
            found = builder.deref_array(found, index)
        else:
            found = builder.follow(found, [step])
    return found
