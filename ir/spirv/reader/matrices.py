"""Matrix arithmetic, as arithmetic on columns.

A product that is exact, or that an invariant output may depend on, stays one opcode for each
column, so that it can leave as the instruction that it came as.
"""

from __future__ import annotations

from nirkit.ir.builder import lane, whole
from nirkit.ir.flags import EXACT
from nirkit.ir.graph import Instr, Lanes
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import aggregates
from nirkit.ir.spirv.reader.frame import Frame, computed
from nirkit.ir.spirv.reader.values import Parts, Value, malformed
from nirkit.ir.types import Matrix


def read_product(frame: Frame, inst: list[int]) -> None:
    opcode = inst[0]
    if opcode == op.OpMatrixTimesVector:
        frame.define(inst, _times(frame, _columns(frame, inst[3]), frame.lanes(inst[4]), "vec"))
    elif opcode == op.OpVectorTimesMatrix:
        vector, columns = frame.lanes(inst[3]), _columns(frame, inst[4])
        if _stays_whole(frame):
            frame.define(inst, frame.alu(f"fvec_{_shape(columns)}", vector, *columns))
        else:
            frame.define(inst, frame.vec([_dot(frame, vector, column) for column in columns]))
    elif opcode == op.OpMatrixTimesMatrix:
        left = _columns(frame, inst[3])
        _define(
            frame, inst, [_times(frame, left, each, "col") for each in _columns(frame, inst[4])]
        )
    elif opcode == op.OpMatrixTimesScalar:
        scalar = frame.lanes(inst[4])
        _define(frame, inst, [frame.alu("fmul", each, scalar) for each in _columns(frame, inst[3])])
    else:
        a, b = frame.lanes(inst[3]), frame.lanes(inst[4])
        _define(frame, inst, [frame.alu("fmul", a, lane(b, i)) for i in range(len(b.swizzle))])


def read_transpose(frame: Frame, inst: list[int]) -> None:
    _define(frame, inst, _transposed(frame, _columns(frame, inst[3])))


def read_determinant(frame: Frame, inst: list[int]) -> None:
    columns = _square(frame, inst[5])
    frame.define_lanes(inst, _dot(frame, columns[0], _cofactors(frame, columns, 1)[0]))


def read_inverse(frame: Frame, inst: list[int]) -> None:
    """The cofactors of each column, over the determinant, are a row of the inverse."""
    columns = _square(frame, inst[5])
    cofactors = _cofactors(frame, columns, len(columns))
    scale = frame.alu("frcp", _dot(frame, columns[0], cofactors[0]))
    rows = [whole(frame.alu("fmul", each, scale)) for each in cofactors]
    _define(frame, inst, _transposed(frame, rows))


def _columns(frame: Frame, id: int) -> list[Lanes]:
    value = frame.value(id)
    type = value.type
    if not isinstance(type, Matrix):
        raise malformed(f"%{id} is not a matrix")
    parts = [aggregates.part(frame, value, index) for index in range(type.length)]
    return [computed(type.column, frame.lanes_of(part)).lanes for part in parts]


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


def _dot(frame: Frame, a: Lanes, b: Lanes) -> Lanes:
    return whole(frame.alu(("fdot2", "fdot3", "fdot4")[len(b.swizzle) - 2], a, b))


def _transposed(frame: Frame, columns: list[Lanes]) -> list[Instr]:
    rows = len(columns[0].swizzle)
    return [frame.vec([lane(column, row) for column in columns]) for row in range(rows)]


def _pick(source: Lanes, swizzle: tuple[int, ...]) -> Lanes:
    return Lanes(source.value, source.select(swizzle))


def _cofactors(frame: Frame, columns: list[Lanes], count: int) -> list[Lanes]:
    """Those of the first `count` columns."""
    size = len(columns)
    found: list[Lanes] = []
    minors: list[Lanes] = []
    for index in range(count):
        if size == 2:
            other = columns[1 - index]
            pair = [lane(other, 1), lane(other, 0)]
            pair[1 - index] = whole(frame.alu("fneg", pair[1 - index]))
            found.append(whole(frame.vec(pair)))
        elif size == 3:
            a, b = columns[(index + 1) % 3], columns[(index + 2) % 3]
            found.append(whole(frame.alu("fcross3", a, b)))
        else:
            if index % 2 == 0:
                minors = _minors(frame, columns[2 - index], columns[3 - index])
            found.append(_cross4(frame, columns[index ^ 1], minors, index % 2 == 1))
    return found


def _minors(frame: Frame, a: Lanes, b: Lanes) -> list[Lanes]:
    """The 2x2 minors of two columns of four: of rows (yz, zx, xy), then of (xw, yw, zw)."""
    xyz, www = (0, 1, 2), (3, 3, 3)
    cross = frame.alu("fcross3", _pick(a, xyz), _pick(b, xyz))
    first = frame.alu("fmul", _pick(a, xyz), _pick(b, www))
    second = frame.alu("fmul", _pick(b, xyz), _pick(a, www))
    return [whole(cross), whole(frame.alu("fsub", first, second))]


def _cross4(frame: Frame, column: Lanes, minors: list[Lanes], negated: bool) -> Lanes:
    """The vector whose dot product with `v` is the determinant of (v, column, the minors' two)."""
    xyz = _pick(column, (0, 1, 2))
    scaled = frame.alu("fmul", minors[0], lane(column, 3))
    last = _dot(frame, xyz, minors[0])
    if negated:
        head = frame.alu("fsub", frame.alu("fcross3", minors[1], xyz), scaled)
    else:
        head = frame.alu("fadd", frame.alu("fcross3", xyz, minors[1]), scaled)
        last = whole(frame.alu("fneg", last))
    return whole(frame.vec([lane(head, 0), lane(head, 1), lane(head, 2), last]))
