"""Turn inexact column arithmetic back into whole matrix products, for compact SPIR-V.

A product is taken by columns or by rows, whichever needs no gathering of lanes; so a matrix that a
front end transposed lane by lane is used as it lies. A weighted sum of texels, or of skinning
matrices, has the same shape, but is left alone: forming it would keep all its terms alive at once.
"""

from __future__ import annotations

from nirkit.ir.core.flags import STRICT
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.core.types import Matrix
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.passes.analysis.lanes import Scalar, from_one_value, gather
from nirkit.passes.analysis.matrix_products import (
    Product,
    builder_for,
    find_products,
    is_summed_as_it_comes,
    replace_results,
)
from nirkit.passes.analysis.regrouping import may_regroup_floats
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.values.dce import dce


@function_pass(
    "form-matrix-products", "Turn column arithmetic into whole matrix products.", CONTROL_FLOW
)
def form_matrix_products(function: Function, context: Context) -> bool:
    return form_products(function, context, False)


def form_products(function: Function, context: Context, keep_square: bool) -> bool:
    """With `keep_square`, no matrix that is not square appears unless the shader loads one."""
    if "lower_to_scalar" in context.options or not may_regroup_floats(function, context):
        return False
    progress = False
    # Last first: replacing a product's results then mends the operands of those already formed.
    for product in reversed(find_products(function)):
        if product.flags.bits & STRICT or product.fused or not _is_matrix(product):
            continue
        if is_summed_as_it_comes(product):
            continue
        if keep_square and len(product.columns) != len(product.results):
            if not _loads_oblong_matrix(product):
                continue
        builder = builder_for(product)
        if builder is None:
            continue
        columns, rows = product.columns, product.rows()
        vector = gather(builder, product.vector)
        by_rows, by_columns = _gathers(rows), _gathers(columns)
        formed: Instr
        if by_rows < by_columns or (by_rows == by_columns and product.dotted):
            op = OPCODES[f"fvec_mat{len(rows)}x{len(columns)}"]
            formed = builder.apply(op, [vector] + [gather(builder, row) for row in rows])
        else:
            op = OPCODES[f"fmat{len(columns)}x{len(rows)}_vec"]
            formed = builder.apply(op, [gather(builder, column) for column in columns] + [vector])
        replace_results(product, builder, formed)
        progress = True
    if progress:
        dce(function, context)
    return progress


def _gathers(vectors: list[list[Scalar]]) -> int:
    return sum(1 for scalars in vectors if not from_one_value(scalars))


def _is_matrix(product: Product) -> bool:
    entries = [value for column in product.columns for value, _ in column]
    if all(isinstance(value, Intrinsic) and value.info is LOAD_DEREF for value in entries):
        return True
    return len(product.vector) > 2 and from_one_value(product.vector[:3])


def _loads_oblong_matrix(product: Product) -> bool:
    entry = product.columns[0][0][0]
    if not isinstance(entry, Intrinsic) or entry.info is not LOAD_DEREF:
        return False
    matrix = entry.deref().parent
    return (
        matrix is not None
        and isinstance(matrix.type, Matrix)
        and matrix.type.length != entry.components
    )
