"""Mark the matrix products that the author named, passed or returned, so that they stay whole.

Only import can tell: once variables are gone, `mat4 m = V * M; m * v` looks like `V * M * v`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import KEPT
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Deref, Intrinsic
from nirkit.ir.core.opcode import DOT
from nirkit.ir.core.types import Matrix
from nirkit.ir.edit.builder import whole
from nirkit.ir.ops.alu.table import OPCODES, vec_opcode
from nirkit.ir.ops.intrinsics import LOAD_DEREF

_MOST_MOVES: Final = 16  # a vector built lane by lane is one long chain of them
_MOV: Final = vec_opcode(1)
_FADD: Final = OPCODES["fadd"]
_FMUL: Final = OPCODES["fmul"]


class NamedProducts:
    """Follows the columns of one function's matrix-times-matrix products to their uses."""

    def __init__(self) -> None:
        self._is_unread: dict[Instr, bool] = {}

    def define(self, columns: list[Instr], is_named: bool) -> None:
        for column in columns:
            self._is_unread[column] = True
            if is_named:
                _keep(column)

    def store(self, target: Deref, value: Instr) -> None:
        """A matrix that is passed or returned is stored too. It may be built column by column."""
        in_matrix = _is_in_matrix(target)
        if in_matrix or self._is_unread:
            for source in _sources([whole(value)]):
                if in_matrix or source in self._is_unread:
                    _keep(source)

    def copy(self, columns: list[Lanes]) -> None:
        """A copy is how our own output says that a product had a name."""
        for source in _sources(columns):
            _keep(source)

    def multiply(self, columns: list[Lanes]) -> None:
        """In a bare chain, each product is read once, by the next."""
        for source in _sources(columns):
            if self._is_unread.get(source):
                self._is_unread[source] = False
            else:
                _keep(source)

    def apply(self, vector: Lanes, result: Instr) -> None:
        """`V * M[0]` is a column of a product that the author forms by hand."""
        load = vector.value
        if isinstance(load, Intrinsic) and load.info is LOAD_DEREF and _is_in_matrix(load.deref()):
            _keep(result)


def _is_in_matrix(deref: Deref) -> bool:
    parent = deref.parent
    if parent is not None and deref.is_lane():
        parent = parent.parent
    return parent is not None and isinstance(parent.type, Matrix)


def _sources(values: list[Lanes]) -> list[Instr]:
    """What these lanes were copied from, as a transpose or `mat3(m)` copies them."""
    found: dict[Instr, None] = {}
    for value in values:
        for lane in value.swizzle:
            instr = value.value
            for _ in range(_MOST_MOVES):
                if isinstance(instr, Alu) and instr.op is _MOV:
                    instr, lane = instr.srcs[0].value, instr.srcs[0].swizzle[lane]
                elif isinstance(instr, Alu) and instr.op is vec_opcode(instr.components):
                    instr, lane = instr.srcs[lane].value, instr.srcs[lane].swizzle[0]
                else:
                    break
            found[instr] = None
    return list(found)


def _keep(column: Instr) -> None:
    """Mark it, with its terms, if it is a sum or a whole product."""
    pending: list[Instr] = [column] if isinstance(column, Alu) and column.op is not _FMUL else []
    while pending:
        instr = pending.pop()
        if not isinstance(instr, Alu) or instr.flags.bits & KEPT:
            continue
        if instr.op is _FADD:
            pending += [src.value for src in instr.srcs]
        elif not (instr.op is _FMUL or instr.op.family == DOT or instr.op.is_matrix_product()):
            continue
        instr.flags = instr.flags.with_bits(KEPT)
