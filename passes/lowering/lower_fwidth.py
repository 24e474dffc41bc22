"""Turn `fwidth` into |ddx| + |ddy|, as fine or as coarse as it was."""

from __future__ import annotations

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.ir.ops.fragment import SLOPES
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("lower-fwidth", "Turn fwidth into derivatives.", CONTROL_FLOW)
def lower_fwidth(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.info.name in SLOPES:
            builder = before(instr)
            sizes: list[Instr] = []
            value = instr.srcs[0].value
            for name in SLOPES[instr.info.name]:
                slope = builder.intrinsic(name, [value], instr.bit_size, instr.components)
                sizes.append(builder.alu("fabs", slope))
            instr.replace_with(builder.alu("fadd", sizes[0], sizes[1]))
            progress = True
    return progress
