"""Read values where they were made, not through `mov` and `vecN`.

An ALU source looks through a move when all its lanes come from one value, or are all constant.
Other users cannot swizzle, so they look only through a move that changes nothing.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Src
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder
from nirkit.passes.analysis.lanes import MOV, from_one_value, gather, is_move, origins
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("copy-prop", "Read values directly, not through mov and vecN.", CONTROL_FLOW)
def copy_prop(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if not isinstance(instr, Alu):
            continue
        for src in instr.srcs:
            value = src.value
            if isinstance(value, Alu) and is_move(value) and _look_through(src):
                progress = True
        if is_move(instr) and _simplify_move(instr):
            progress = True
    return progress


def _look_through(src: Src) -> bool:
    move = src.value
    scalars = origins(src)
    if not from_one_value(scalars) and not all(isinstance(value, Const) for value, _ in scalars):
        return False
    direct = gather(Builder(src.user.block, src.user), scalars)
    src.set(direct.value, direct.swizzle)
    if move.first_use is None:
        move.remove()
    return True


def _simplify_move(move: Alu) -> bool:
    first = move.srcs[0].value
    progress = False
    if move.op is not MOV:
        if any(src.value is not first for src in move.srcs):
            return False
        swizzle = tuple([src.swizzle[0] for src in move.srcs])
        move.clear_srcs()
        move.op = MOV
        move.add_src(first, swizzle)
        progress = True
    if not move.srcs[0].is_whole():
        return progress
    move.replace_with(first)
    return True
