"""Expand whole matrix products and inverses that are not exact into arithmetic on columns.

Import keeps a product whole when it may turn out to be exact, so run `propagate-invariant` first.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.opcode import MATRIX_TIMES_VECTOR, PRODUCT_COLUMN, VECTOR_TIMES_MATRIX
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before, lane
from nirkit.ir.edit.matrix_algebra import expand_inversion, is_inversion
from nirkit.passes.analysis.lanes import origins
from nirkit.passes.analysis.matrix_products import multiply_columns
from nirkit.passes.analysis.regrouping import may_regroup_floats
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass(
    "split-matrix-products",
    "Expand the matrix products and inverses that are not exact.",
    CONTROL_FLOW,
)
def split_matrix_products(function: Function, context: Context) -> bool:
    if not may_regroup_floats(function, context):
        return False
    progress = False
    for instr in function.instructions():
        if not isinstance(instr, Alu) or not instr.op.compound or instr.exact:
            continue
        sources: list[Lanes] = list(instr.srcs)
        builder = before(instr)
        if instr.op.family in (MATRIX_TIMES_VECTOR, PRODUCT_COLUMN):
            columns = [origins(column) for column in sources[:-1]]
            instr.replace_with(multiply_columns(builder, columns, origins(sources[-1])))
        elif instr.op.family == VECTOR_TIMES_MATRIX:
            vector, dot = sources[0], f"fdot{len(sources[0].swizzle)}"
            dots = [lane(builder.alu(dot, vector, column), 0) for column in sources[1:]]
            instr.replace_with(builder.vec(dots))
        elif is_inversion(instr):
            expand_inversion(instr)
        else:
            continue
        progress = True
    return progress
