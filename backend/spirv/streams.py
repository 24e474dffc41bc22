"""SPIR-V emits a vertex with one instruction if there is one stream, and another if several."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.instructions import Intrinsic, Opaque
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Declaration, Struct, Word, without_arrays
from nirkit.ir.ops.indices import STREAM_ID

_NAMING_A_STREAM: Final = ("OpEmitStreamVertex", "OpEndStreamPrimitive")


def has_several_streams(shader: Shader) -> bool:
    """Whether an output or an instruction names a stream that may not be 0."""
    for variable in shader.variables:
        block = without_arrays(variable.type)
        members = block.members if isinstance(block, Struct) else []
        if _is_in_later_stream(variable) or any([_is_in_later_stream(each) for each in members]):
            return True
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic) and instr[STREAM_ID]:
                return True
            if isinstance(instr, Opaque) and instr.op in _NAMING_A_STREAM:
                return True
    return False


def _is_in_later_stream(output: Declaration) -> bool:
    for decoration in output.decorations:
        if decoration.name == "Stream":
            return any([isinstance(each, Word) and each.value != 0 for each in decoration.operands])
    return False
