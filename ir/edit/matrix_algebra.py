"""Transposes, determinants and inverses, built as arithmetic on a matrix's columns."""

from __future__ import annotations

from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.opcode import DETERMINANT, INVERSE_COLUMN
from nirkit.ir.edit.builder import Builder, before, lane, whole


def is_inversion(alu: Alu) -> bool:
    """Whether it is a determinant, or a column of an inverse, that import has kept whole."""
    return alu.op.family in (DETERMINANT, INVERSE_COLUMN)


def expand_inversion(alu: Alu) -> None:
    """Each column of an inverse repeats the work of the others, for `cse` to merge."""
    builder = before(alu)
    columns: list[Lanes] = list(alu.srcs)
    if alu.components == 1:
        alu.replace_with(determinant(builder, columns).value)
    else:
        alu.replace_with(inverse(builder, columns)[alu.op.column])


def determinant(builder: Builder, columns: list[Lanes]) -> Lanes:
    return dot(builder, columns[0], _cofactors(builder, columns, 1)[0])


def inverse(builder: Builder, columns: list[Lanes]) -> list[Instr]:
    """The cofactors of each column, over the determinant, are a row of the inverse."""
    cofactors = _cofactors(builder, columns, len(columns))
    scale = builder.alu("frcp", dot(builder, columns[0], cofactors[0]))
    return transposed(builder, [whole(builder.alu("fmul", each, scale)) for each in cofactors])


def dot(builder: Builder, a: Lanes, b: Lanes) -> Lanes:
    return whole(builder.alu(("fdot2", "fdot3", "fdot4")[len(b.swizzle) - 2], a, b))


def transposed(builder: Builder, columns: list[Lanes]) -> list[Instr]:
    rows = len(columns[0].swizzle)
    return [builder.vec([lane(column, row) for column in columns]) for row in range(rows)]


def _pick(source: Lanes, swizzle: tuple[int, ...]) -> Lanes:
    return Lanes(source.value, source.select(swizzle))


def _cofactors(builder: Builder, columns: list[Lanes], count: int) -> list[Lanes]:
    """Those of the first `count` columns."""
    size = len(columns)
    found: list[Lanes] = []
    minors: list[Lanes] = []
    for index in range(count):
        if size == 2:
            other = columns[1 - index]
            pair = [lane(other, 1), lane(other, 0)]
            pair[1 - index] = whole(builder.alu("fneg", pair[1 - index]))
            found.append(whole(builder.vec(pair)))
        elif size == 3:
            a, b = columns[(index + 1) % 3], columns[(index + 2) % 3]
            found.append(whole(builder.alu("fcross3", a, b)))
        else:
            if index % 2 == 0:
                minors = _minors(builder, columns[2 - index], columns[3 - index])
            found.append(_cross4(builder, columns[index ^ 1], minors, index % 2 == 1))
    return found


def _minors(builder: Builder, a: Lanes, b: Lanes) -> list[Lanes]:
    """The 2x2 minors of two columns of four: of rows (yz, zx, xy), then of (xw, yw, zw)."""
    xyz, www = (0, 1, 2), (3, 3, 3)
    cross = builder.alu("fcross3", _pick(a, xyz), _pick(b, xyz))
    first = builder.alu("fmul", _pick(a, xyz), _pick(b, www))
    second = builder.alu("fmul", _pick(b, xyz), _pick(a, www))
    return [whole(cross), whole(builder.alu("fsub", first, second))]


def _cross4(builder: Builder, column: Lanes, minors: list[Lanes], negated: bool) -> Lanes:
    """The vector whose dot product with `v` is the determinant of (v, column, the minors' two)."""
    xyz = _pick(column, (0, 1, 2))
    scaled = builder.alu("fmul", minors[0], lane(column, 3))
    last = dot(builder, xyz, minors[0])
    if negated:
        head = builder.alu("fsub", builder.alu("fcross3", minors[1], xyz), scaled)
    else:
        head = builder.alu("fadd", builder.alu("fcross3", xyz, minors[1]), scaled)
        last = whole(builder.alu("fneg", last))
    return whole(builder.vec([lane(head, 0), lane(head, 1), lane(head, 2), last]))
