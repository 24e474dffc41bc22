"""Matrix arithmetic, as arithmetic on columns.

A product or an inverse that is exact, or that an invariant output may depend on, stays one opcode
for each column, so that it can leave as the instruction that it came as.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import EXACT
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.types import Matrix, Word
from nirkit.ir.edit.builder import lane, whole
from nirkit.ir.edit.matrix_algebra import determinant, dot, inverse, transposed
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import aggregates
from nirkit.ir.spirv.reader.frame import Frame, computed
from nirkit.ir.spirv.reader.values import Parts, Value, malformed

_HLSL_AND_SLANG: Final = (5, 11)  # as OpSource numbers them


def read_product(frame: Frame, inst: list[int]) -> None:
    opcode = inst[0]
    if opcode == op.OpMatrixTimesVector:
        columns, vector = _factor(frame, inst[3]), frame.lanes(inst[4])
        result = _times(frame, columns, vector, "vec")
        frame.products.apply(vector, result)
        frame.define(inst, result)
    elif opcode == op.OpVectorTimesMatrix:
        vector, columns = frame.lanes(inst[3]), _factor(frame, inst[4])
        if _stays_whole(frame):
            frame.define(inst, frame.alu(f"fvec_{_shape(columns)}", vector, *columns))
        else:
            frame.define(inst, frame.vec([dot(frame, vector, column) for column in columns]))
    elif opcode == op.OpMatrixTimesMatrix:
        left = _factor(frame, inst[3])
        product = [_times(frame, left, each, "col") for each in _factor(frame, inst[4])]
        frame.products.define(product, inst[2] in frame.module.names or _has_no_chains(frame))
        _define(frame, inst, product)
    elif opcode == op.OpMatrixTimesScalar:
        scalar = frame.lanes(inst[4])
        _define(frame, inst, [frame.alu("fmul", each, scalar) for each in _columns(frame, inst[3])])
    else:
        a, b = frame.lanes(inst[3]), frame.lanes(inst[4])
        _define(frame, inst, [frame.alu("fmul", a, lane(b, i)) for i in range(len(b.swizzle))])


def read_transpose(frame: Frame, inst: list[int]) -> None:
    _define(frame, inst, transposed(frame, _columns(frame, inst[3])))


def read_determinant(frame: Frame, inst: list[int]) -> None:
    columns = _square(frame, inst[5])
    if _stays_whole(frame):
        frame.define(inst, frame.alu(f"fdeterminant{len(columns)}", *columns))
    else:
        frame.define_lanes(inst, determinant(frame, columns))


def read_inverse(frame: Frame, inst: list[int]) -> None:
    columns = _square(frame, inst[5])
    if _stays_whole(frame):
        names = [f"finverse{len(columns)}_col{index}" for index in range(len(columns))]
        _define(frame, inst, [frame.alu(name, *columns) for name in names])
    else:
        _define(frame, inst, inverse(frame, columns))


def _columns(frame: Frame, id: int) -> list[Lanes]:
    value = frame.value(id)
    type = value.type
    if not isinstance(type, Matrix):
        raise malformed(f"%{id} is not a matrix")
    parts = [aggregates.part(frame, value, index) for index in range(type.length)]
    return [computed(type.column, frame.lanes_of(part)).lanes for part in parts]


def _factor(frame: Frame, id: int) -> list[Lanes]:
    columns = _columns(frame, id)
    frame.products.multiply(columns)
    return columns


def _has_no_chains(frame: Frame) -> bool:
    """In HLSL and Slang a product is a call of `mul`, so every grouping is the author's."""
    for note in frame.module.environment.debug:
        language = note.operands[0] if note.name == "OpSource" else None
        if isinstance(language, Word) and language.value in _HLSL_AND_SLANG:
            return True
    return False


def _square(frame: Frame, id: int) -> list[Lanes]:
    columns = _columns(frame, id)
    if len(columns) != len(columns[0].swizzle):
        raise malformed(f"%{id} is not a square matrix")
    return columns


def _define(frame: Frame, inst: list[int], columns: list[Instr]) -> None:
    type = frame.module.type(inst[1])
    if not isinstance(type, Matrix) or type.length != len(columns):
        raise malformed(f"the operands do not give a {type.name}")
    parts: dict[int, Value] = {}
    for index, column in enumerate(columns):
        parts[index] = computed(type.column, whole(column))
    frame.values[inst[2]] = Parts(type, parts)


def _stays_whole(frame: Frame) -> bool:
    return frame.module.whole_products or frame.flags.bits & EXACT != 0


def _shape(columns: list[Lanes]) -> str:
    return f"mat{len(columns)}x{len(columns[0].swizzle)}"


def _times(frame: Frame, columns: list[Lanes], vector: Lanes, suffix: str) -> Instr:
    if _stays_whole(frame):
        return frame.alu(f"f{_shape(columns)}_{suffix}", *columns, vector)
    total = frame.alu("fmul", columns[0], lane(vector, 0))
    for index in range(1, len(columns)):
        total = frame.alu("fadd", total, frame.alu("fmul", columns[index], lane(vector, index)))
    return total
