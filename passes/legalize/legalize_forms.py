"""Rewrite the phis, copies and texture operations that have no instruction in SPIR-V."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Phi
from nirkit.ir.core.instructions import DEREF_WILDCARD, Deref, Intrinsic, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.core.stages import Stages
from nirkit.ir.edit.builder import Builder, at_end, at_start, before, lane, whole
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.passes.analysis.spirv_support import MOST_LANES
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_DERIVATIVE_GROUPS: Final = [
    f"DerivativeGroup{shape}{vendor}" for shape in ("Quads", "Linear") for vendor in ("KHR", "NV")
]


@function_pass(
    "legalize-forms", "Split wide phis and wildcard copies; give `tex` a level.", CONTROL_FLOW
)
def legalize_forms(function: Function, context: Context) -> bool:
    progress, instructions = False, function.instructions()
    needs_levels = any([isinstance(each, Tex) for each in instructions])
    needs_levels = needs_levels and not _has_derivatives(function)
    for instr in instructions:
        if isinstance(instr, Phi) and instr.components > MOST_LANES:
            _split_phi(instr)
        elif isinstance(instr, Tex) and instr.op == "tex" and needs_levels:
            instr.op = "txl"  # with no derivatives, NIR samples the first level
            instr.add_role("lod", before(instr).real(0.0))
        elif isinstance(instr, Intrinsic) and instr.info is COPY_DEREF and _has_wildcard(instr):
            _expand_wildcards(instr)
        else:
            continue
        progress = True
    return progress


def _has_derivatives(function: Function) -> bool:
    stages = Stages(function.shader).all_of(function)
    return any(
        entry.stage == "fragment" or any(mode.name in _DERIVATIVE_GROUPS for mode in entry.modes)
        for entry in function.shader.entry_points
        if entry.stage in stages
    )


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
