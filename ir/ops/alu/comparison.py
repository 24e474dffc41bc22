"""Comparisons, each with a 1-bit result and with a 32-bit one that is 0 or ~0."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from nirkit.ir.ops.alu.define import ALL_SIZES, DEFINED, define
from nirkit.ir.ops.alu.movement import VECTOR_SIZES
from nirkit.ir.ops.domain import Bits, Float, select

Test = Callable[[Any, Any], Bits]


def _widened(test: Test) -> Test:
    return lambda a, b: test(a, b).resize(32, signed=True)


def _comparison(
    name: str, operand: str, test: Test, doc: str, commutative: bool = False, wide_name: str = ""
) -> None:
    # Booleans are compared as 1-bit integers.
    sizes = ALL_SIZES if operand.startswith("int") and commutative else ()
    sources, lanes = f"{operand}, {operand}", "x1" if "x" in operand else ""
    define(name, f"{sources} -> bool1{lanes}", test, doc, sizes, commutative=commutative)
    wide_name = wide_name or name + "32"
    define(
        wide_name,
        f"{sources} -> bool32{lanes}",
        _widened(test),
        f"`{name}` with a result of 0 or ~0.",
        sizes,
        commutative=commutative,
    )
    DEFINED[name].wide = DEFINED[wide_name]


def _equal(a: Any, b: Any) -> Bits:
    result: Bits = a.equals(b)
    return result


def _unequal(a: Any, b: Any) -> Bits:
    return ~_equal(a, b)


def _less_or_greater(a: Float, b: Float) -> Bits:
    return (a < b) | (a > b)


def _unordered(a: Float, b: Float) -> Bits:
    return a.is_nan() | b.is_nan()


_comparison("flt", "float", operator.lt, "a < b; false on NaN.")
_comparison("fge", "float", operator.ge, "a >= b; false on NaN.")
_comparison("feq", "float", _equal, "a == b; false on NaN.", True)
_comparison("fneu", "float", _unequal, "a != b; true on NaN.", True)
_comparison("fltu", "float", lambda a, b: ~(a >= b), "a < b; true on NaN.")
_comparison("fgeu", "float", lambda a, b: ~(a < b), "a >= b; true on NaN.")
_comparison("fequ", "float", lambda a, b: ~_less_or_greater(a, b), "a == b; true on NaN.", True)
_comparison("fneo", "float", _less_or_greater, "a != b; false on NaN.", True)
_comparison("ford", "float", lambda a, b: ~_unordered(a, b), "Neither is NaN.", True)
_comparison("funord", "float", _unordered, "Either is NaN.", True)
_comparison("ilt", "int", Bits.signed_less, "a < b, signed.")
_comparison("ige", "int", lambda a, b: ~a.signed_less(b), "a >= b, signed.")
_comparison("ieq", "int", _equal, "a == b.", True)
_comparison("ine", "int", _unequal, "a != b.", True)
_comparison("ult", "uint", operator.lt, "a < b, unsigned.")
_comparison("uge", "uint", lambda a, b: ~(a < b), "a >= b, unsigned.")


def _all_equal(a: Sequence[Any], b: Sequence[Any]) -> Bits:
    return reduce(Bits.__and__, map(_equal, a, b))


def _any_unequal(a: Sequence[Any], b: Sequence[Any]) -> Bits:
    return ~_all_equal(a, b)


for _size in VECTOR_SIZES:
    for _kind in ("int", "float"):
        for _name, _test, _doc in (
            (f"all_{_kind[0]}equal{_size}", _all_equal, "Every lane is equal."),
            (f"any_{_kind[0]}nequal{_size}", _any_unequal, "Some lane is not equal."),
        ):
            _comparison("b" + _name, f"{_kind}x{_size}", _test, _doc, True, "b32" + _name)


def _set_on(name: str, test: Test, relation: str, commutative: bool = False) -> None:
    def meaning(a: Float, b: Float) -> Float:
        return select(test(a, b), a.constant(1.0), a.constant(0.0))

    doc = f"1.0 if a {relation} b, otherwise 0.0."
    define(name, "float, float -> float", meaning, doc, commutative=commutative)


_set_on("slt", operator.lt, "<")
_set_on("sge", operator.ge, ">=")
_set_on("seq", _equal, "==", True)
_set_on("sne", _unequal, "!=", True)
