"""Give SPIR-V back its matrix products, which import has turned into column arithmetic."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.features import Features
from nirkit.passes.context import Context
from nirkit.passes.matrices.form_matrix_products import form_products
from nirkit.passes.registry import function_pass


@function_pass(
    "legalize-products", "Form matrix products, unless import kept them whole.", CONTROL_FLOW
)
def legalize_products(function: Function, context: Context) -> bool:
    if function.shader.info.get(vocabulary.WHOLE_PRODUCTS) == "true":
        return False  # any column arithmetic is the author's own
    return form_products(function, context, Features(function.shader).may_reach_webgl)
