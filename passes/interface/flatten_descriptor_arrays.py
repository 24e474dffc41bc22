"""Turn arrays of arrays of resources, which Vulkan lacks, into arrays with one dimension.

The elements keep their order, and the variable its binding.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import DEREF_ARRAY, Deref
from nirkit.ir.core.resources import DESCRIPTORS, is_resource
from nirkit.ir.core.shader import CONTROL_FLOW, Shader, Variable
from nirkit.ir.core.types import Array, Struct, array, without_arrays
from nirkit.ir.edit.builder import before
from nirkit.ir.errors import NirError
from nirkit.passes.analysis.variable_usage import shader_usage
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("flatten-descriptor-arrays", "Give arrays of resources one dimension.", CONTROL_FLOW)
def flatten_descriptor_arrays(shader: Shader, context: Context) -> bool:
    nested = [variable for variable in shader.variables if has_dimensions(variable)]
    if not nested:
        return False
    usages = shader_usage(shader, DESCRIPTORS)
    for variable in nested:
        type, length = variable.type, 1
        while isinstance(type, Array):
            if type.length_symbol is not None:
                raise NirError(f"'{variable.name}' cannot be flattened: its size is not constant")
            type, length = type.element, length * type.length
        variable.type = array(type, length)
        if variable not in usages:
            continue
        derefs = usages[variable].derefs
        for deref in derefs:
            if deref.type is type:
                _index_flatly(variable, deref)
        for deref in reversed(derefs):
            if isinstance(deref.type, Array) and without_arrays(deref.type) is type:
                if deref.first_use is not None:
                    raise NirError(f"'{variable.name}' cannot be flattened: a row is used whole")
                deref.remove()
    return True


def has_dimensions(variable: Variable) -> bool:
    type = variable.type
    if not isinstance(type, Array) or not isinstance(type.element, Array):
        return False
    inner = without_arrays(type)
    is_block = isinstance(inner, Struct) and len(inner.decorations) > 0
    return variable.mode & DESCRIPTORS != 0 and (is_block or is_resource(inner))


def _index_flatly(variable: Variable, element: Deref) -> None:
    builder = before(element)
    constant = 0
    dynamic: Instr | None = None
    path = element.path()
    for outer, step in zip(path, path[1:], strict=False):
        assert step.kind == DEREF_ARRAY
        constant *= outer.type.length
        if dynamic is not None:
            dynamic = builder.alu("imul", dynamic, builder.integer(outer.type.length))
        if step.constant_index() >= 0:
            constant += step.constant_index()
        else:
            index = step.srcs[1].value
            index = index if index.bit_size == 32 else builder.alu("u2u32", index)
            dynamic = index if dynamic is None else builder.alu("iadd", dynamic, index)
    if dynamic is not None and constant:
        dynamic = builder.alu("iadd", dynamic, builder.integer(constant))
    flat = builder.deref_array(
        builder.deref_var(variable), constant if dynamic is None else dynamic
    )
    element.replace_with(flat)
