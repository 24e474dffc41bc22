"""Opcodes that Mesa expands on import, kept whole so that they can leave as they came.

The meanings are the formulas of the GLSL specification, evaluated in the order written.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from nirkit.ir.core.opcode import (
    DETERMINANT,
    INVERSE_COLUMN,
    MATRIX_TIMES_VECTOR,
    PRODUCT_COLUMN,
    VECTOR_TIMES_MATRIX,
)
from nirkit.ir.ops.alu.define import define, opcode
from nirkit.ir.ops.alu.floating import (
    BINARY,
    TERNARY,
    UNARY,
    define_transcendental,
    dot,
    fmax,
    fmin,
    frcp,
    fround_even,
    frsq,
    fsat,
)
from nirkit.ir.ops.alu.integer import imax, imin, umax, umin
from nirkit.ir.ops.domain import Bits, Float, select

Vector = Sequence[Float]


@opcode(TERNARY, compound=True)
def fclamp(x: Float, low: Float, high: Float) -> Float:
    """fmin(fmax(x, low), high)."""
    return fmin(fmax(x, low), high)


@opcode("int, int, int -> int", compound=True)
def iclamp(x: Bits, low: Bits, high: Bits) -> Bits:
    """imin(imax(x, low), high)."""
    return imin(imax(x, low), high)


@opcode("uint, uint, uint -> uint", compound=True)
def uclamp(x: Bits, low: Bits, high: Bits) -> Bits:
    """umin(umax(x, low), high)."""
    return umin(umax(x, low), high)


@opcode(BINARY, compound=True)
def fstep(edge: Float, x: Float) -> Float:
    """0.0 if x < edge, otherwise 1.0."""
    return select(x < edge, x.constant(0.0), x.constant(1.0))


@opcode(TERNARY, compound=True, approximate=True)
def fsmoothstep(low: Float, high: Float, x: Float) -> Float:
    """t * t * (3 - 2 * t), where t is fsat((x - low) / (high - low))."""
    t = fsat((x - low) / (high - low))
    return t * t * (3.0 - t * 2.0)


@opcode(UNARY, compound=True, approximate=True)
def fradians(degrees: Float) -> Float:
    """Degrees to radians."""
    return degrees * (math.pi / 180)


@opcode(UNARY, compound=True, approximate=True)
def fdegrees(radians: Float) -> Float:
    """Radians to degrees."""
    return radians * (180 / math.pi)


@opcode(UNARY, compound=True, approximate=True)
def fround(a: Float) -> Float:
    """Round to the nearest whole number. Hardware chooses the direction of ties."""
    return fround_even(a)


@opcode("float -> bool1", compound=True)
def fisnan(a: Float) -> Bits:
    """True for NaN."""
    return a.is_nan()


@opcode("float -> bool1", compound=True)
def fisinf(a: Float) -> Bits:
    """True for either infinity."""
    return abs(a).equals(math.inf)


for _name, _doc in (
    ("tan", "The tangent of an angle in radians."),
    ("asin", "The inverse sine."),
    ("acos", "The inverse cosine."),
    ("atan", "The inverse tangent."),
    ("sinh", "The hyperbolic sine."),
    ("cosh", "The hyperbolic cosine."),
    ("tanh", "The hyperbolic tangent."),
    ("asinh", "The inverse hyperbolic sine."),
    ("acosh", "The inverse hyperbolic cosine."),
    ("atanh", "The inverse hyperbolic tangent."),
    ("exp", "e to the power `a`."),
    ("log", "The natural logarithm."),
):
    define_transcendental(_name, _doc, compound=True)
define_transcendental("atan2", "The angle of a point given as y, x.", BINARY, compound=True)


@opcode("floatx3, floatx3 -> floatx3", compound=True, approximate=True)
def fcross3(a: Vector, b: Vector) -> Vector:
    """The cross product."""
    return [a[i] * b[j] - b[i] * a[j] for i, j in ((1, 2), (2, 0), (0, 1))]


def _length(a: Vector) -> Float:
    """sqrt(dot(a, a))."""
    return dot(a, a).sqrt()


def _distance(a: Vector, b: Vector) -> Float:
    """The length of a - b."""
    return _length([x - y for x, y in zip(a, b, strict=True)])


def _normalize(a: Vector) -> Vector:
    """a * frsq(dot(a, a))."""
    scale = frsq(dot(a, a))
    return [lane * scale for lane in a]


def _reflect(incident: Vector, normal: Vector) -> Vector:
    """I - 2 * dot(N, I) * N, given I and N."""
    scale = dot(normal, incident) * 2.0
    return [i - scale * n for i, n in zip(incident, normal, strict=True)]


def _refract(incident: Vector, normal: Vector, eta: Float) -> Vector:
    """GLSL's `refract(I, N, eta)`; zero on total internal reflection."""
    cosine = dot(normal, incident)
    k = 1.0 - eta * eta * (1.0 - cosine * cosine)
    scale = eta * cosine + k.sqrt()
    bent = [eta * i - scale * n for i, n in zip(incident, normal, strict=True)]
    return [select(k < 0.0, k.constant(0.0), lane) for lane in bent]


def _face_forward(normal: Vector, incident: Vector, reference: Vector) -> Vector:
    """N if dot(Nref, I) < 0, otherwise -N, given N, I and Nref."""
    facing = dot(reference, incident) < 0.0
    return [select(facing, lane, -lane) for lane in normal]


def _matrix_times_vector(*sources: Vector) -> Vector:
    """The columns of a matrix, then a vector: M * v, summed from the first column."""
    return [dot(row, sources[-1]) for row in zip(*sources[:-1], strict=True)]


def _vector_times_matrix(vector: Vector, *columns: Vector) -> Vector:
    """A vector, then the columns of a matrix: v * M, one dot product for each column."""
    return [dot(vector, column) for column in columns]


def _cofactors(columns: Sequence[Vector], index: int) -> Vector:
    """Those of one column, in the order of operations of `ir/edit/matrix_algebra.py`."""
    if len(columns) == 2:
        x, y = columns[1 - index]
        return [-y, x] if index else [y, -x]
    if len(columns) == 3:
        return fcross3(columns[(index + 1) % 3], columns[(index + 2) % 3])
    (*a, aw), (*b, bw) = columns[2:] if index < 2 else columns[:2]
    *c, cw = columns[index ^ 1]
    inner, outer = fcross3(a, b), [x * bw - y * aw for x, y in zip(a, b, strict=True)]
    if index % 2:
        return [*(x - y * cw for x, y in zip(fcross3(outer, c), inner, strict=True)), dot(c, inner)]
    return [*(x + y * cw for x, y in zip(fcross3(c, outer), inner, strict=True)), -dot(c, inner)]


def _determinant(*columns: Vector) -> Float:
    """The determinant of the matrix with these columns, expanded along the first."""
    return dot(columns[0], _cofactors(columns, 0))


def _inverse_column(index: int, *columns: Vector) -> Vector:
    scale = frcp(_determinant(*columns))
    return [_cofactors(columns, row)[index] * scale for row in range(len(columns))]


def _define(
    name: str,
    sources: list[int],
    result: int,
    meaning: Callable[..., Any],
    doc: str = "",
    **properties: Any,
) -> None:
    signature = ", ".join(f"floatx{size}" for size in sources) + f" -> floatx{result}"
    define(name, signature, meaning, doc, compound=True, approximate=True, **properties)


for _n in (2, 3, 4):
    _define(f"flength{_n}", [_n], 1, _length)
    _define(f"fdistance{_n}", [_n, _n], 1, _distance, commutative=True)
    _define(f"fnormalize{_n}", [_n], _n, _normalize)
    _define(f"freflect{_n}", [_n, _n], _n, _reflect)
    _define(f"frefract{_n}", [_n, _n, 1], _n, _refract)
    _define(f"ffaceforward{_n}", [_n, _n, _n], _n, _face_forward)
    _define(f"fdeterminant{_n}", [_n] * _n, 1, _determinant, family=DETERMINANT)
    for _index in range(_n):
        _doc = "That column of the inverse of the matrix with these columns."
        _name, _meaning = f"finverse{_n}_col{_index}", partial(_inverse_column, _index)
        _define(_name, [_n] * _n, _n, _meaning, _doc, family=INVERSE_COLUMN, column=_index)
    for _rows in (2, 3, 4):
        _matrix, _columns = f"mat{_n}x{_rows}", [_rows] * _n
        _define(
            f"f{_matrix}_vec",
            [*_columns, _n],
            _rows,
            _matrix_times_vector,
            family=MATRIX_TIMES_VECTOR,
        )
        _doc = f"`f{_matrix}_vec` as one column of a product of two matrices."
        _define(
            f"f{_matrix}_col",
            [*_columns, _n],
            _rows,
            _matrix_times_vector,
            _doc,
            family=PRODUCT_COLUMN,
        )
        _define(
            f"fvec_{_matrix}",
            [_rows, *_columns],
            _n,
            _vector_times_matrix,
            family=VECTOR_TIMES_MATRIX,
        )
