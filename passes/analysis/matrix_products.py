"""Recognise matrix-times-vector products in plain arithmetic.

Everything is done lane by lane. A lane is a row of a product if it is a sum of two to four
products, and rows belong together if they multiply by the same vector. So column arithmetic, fused
or not, dot products, and the scalar code of Mesa's late dumps all look alike. A matrix-times-matrix
product appears as one product for each column.

The terms must be added one after another: `(a + b) + (c + d)` is a grouping of the author's. So is
an `ffma_weak`, which is the author's `fma()`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import Flags
from nirkit.ir.core.graph import Block, Instr, Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import Builder, whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis.lanes import Scalar, gather, origin, same_scalar
from nirkit.passes.analysis.regrouping import constant_floats, may_regroup

_FADD: Final = OPCODES["fadd"]
_FMUL: Final = OPCODES["fmul"]
_FFMA: Final = OPCODES["ffma"]
_DOTS: Final = (OPCODES["fdot2"], OPCODES["fdot3"], OPCODES["fdot4"])
_MOST: Final = 4


class Product:
    """`results[i]` is the sum over `j` of `columns[j][i] * vector[j]`.

    The columns are in the order of summation, which need not be the matrix's own. `parts` is the
    arithmetic; the results are read from outside it, and the rest is not.
    """

    def __init__(self, vector: list[Scalar], flags: Flags) -> None:
        self.vector = vector
        self.columns: list[list[Scalar]] = [[] for _ in vector]
        self.results: list[Scalar] = []
        self.parts: list[Alu] = []
        self.flags = flags  # of all the parts, merged
        self.fused = False  # some multiply is fused with its add
        self.dotted = False  # it was written with dot products

    def rows(self) -> list[list[Scalar]]:
        return [[column[i] for column in self.columns] for i in range(len(self.results))]

    def roots(self) -> list[Instr]:
        """The instructions that hold the results, in program order. They share a block."""
        return list({value: None for value, _ in self.results})


def find_products(function: Function) -> list[Product]:
    """The products with at least two rows, in the program order of their first result."""
    found: list[Product] = []
    for block in function.blocks():
        sums = _sums_of_products(block)
        if len(sums) > 1:
            found += _group(sums)
    return found


def multiply_columns(builder: Builder, columns: list[list[Scalar]], vector: list[Scalar]) -> Instr:
    """Build a product as column arithmetic."""
    total: Instr | None = None
    terms = list(zip(columns, vector, strict=True))
    if may_regroup(vector[0][0].bit_size, builder.flags):
        # In `M * vec4(p, 1.0)` one column needs no multiply. If it is first, every add fuses.
        terms.sort(key=lambda term: constant_floats(Lanes(term[1][0], (term[1][1],))) != [1.0])
    for column, (value, lane) in terms:
        term = builder.apply(_FMUL, [gather(builder, column), Lanes(value, (lane,))])
        total = term if total is None else builder.apply(_FADD, [whole(total), whole(term)])
    assert total is not None
    return total


def is_summed_as_it_comes(product: Product) -> bool:
    """Whether a column is still being loaded after the first of them has been multiplied."""
    roots = product.roots()
    multiplies = [part for part in product.parts if part.op is _FMUL]
    if len(roots) > 1 or not multiplies:
        return False
    return _scan(multiplies[0], roots[0], [column[0][0] for column in product.columns])[0]


def builder_for(product: Product) -> Builder | None:
    """A builder at a place that has all the operands and precedes all uses of the results."""
    roots = product.roots()
    block, last = roots[0].block, roots[-1]
    if len(roots) > 1:
        _, early_reader = _scan(roots[0], last, roots)
        if early_reader is not None:
            operands = [value for column in product.columns for value, _ in column]
            operands += [value for value, _ in product.vector]
            # One row may be an operand of another, and then they cannot be computed at once.
            if any(root in operands for root in roots) or _scan(early_reader, last, operands)[0]:
                return None
            last = early_reader
    builder = Builder(block, last)
    builder.flags, builder.line = product.flags, last.line
    return builder


def replace_results(product: Product, builder: Builder, value: Instr) -> None:
    """Make the users of the product read `value`. The old arithmetic is left for `dce`."""
    for root in product.roots():
        lanes = [row for row, (holder, _) in enumerate(product.results) if holder is root]
        root.replace_uses(builder.mov(Lanes(value, tuple(lanes))))


def _scan(first: Instr, last: Instr, values: list[Instr]) -> tuple[bool, Instr | None]:
    """From `first` to `last`: is one of the values defined there, and who first reads one?"""
    defines, reader = False, None
    instr: Instr | None = first
    while instr is not None:
        defines = defines or instr in values
        if reader is None and any(src.value in values for src in instr.srcs):
            reader = instr
        instr = None if instr is last else instr.next
    return defines, reader


class _Sum:
    """One lane, as a sum of products."""

    def __init__(self, root: Alu, lane: int) -> None:
        self.root = root
        self.lane = lane
        self.terms: list[tuple[Scalar, Scalar]] = []
        self.parts: list[Alu] = []
        self.grouped = False

    def absorb(self, alu: Alu, lane: int) -> bool:
        """Add the terms of a lane of `alu`. Recursion is bounded by the number of parts."""
        self.parts.append(alu)
        if len(self.parts) >= 2 * _MOST:
            return False
        op, srcs = alu.op, alu.srcs
        if op is _FADD:
            earlier, last = (srcs[0], srcs[1]) if _is_one_term(srcs[1]) else (srcs[1], srcs[0])
            if not _is_one_term(last):
                return False
            return self._absorb_source(earlier, lane) and self._absorb_source(last, lane)
        if op in _DOTS:
            for position in range(len(srcs[0].swizzle)):
                self._add_term(alu, position)
        elif op is _FMUL or (op is _FFMA and self._absorb_source(srcs[2], lane)):
            self._add_term(alu, lane)
        else:
            return False
        return len(self.terms) <= _MOST

    def _absorb_source(self, src: Lanes, lane: int) -> bool:
        value = src.value
        if not isinstance(value, Alu) or not value.has_one_use():
            return False
        if value.block is not self.root.block or value.components != self.root.components:
            return False
        return self.absorb(value, src.swizzle[lane])

    def _add_term(self, alu: Alu, position: int) -> None:
        a, b = alu.srcs[0], alu.srcs[1]
        self.terms.append(
            (origin(a.value, a.swizzle[position]), origin(b.value, b.swizzle[position]))
        )


def _is_one_term(src: Lanes) -> bool:
    return isinstance(src.value, Alu) and src.value.op is _FMUL


def _sums_of_products(block: Block) -> list[_Sum]:
    """The largest sums, found backwards so that a partial sum is not taken for a whole one."""
    sums: list[_Sum] = []
    taken: set[Instr] = set()
    instr = block.last
    while instr is not None:
        if isinstance(instr, Alu) and instr.components <= _MOST and instr.first_use is not None:
            op = instr.op
            if (op is _FADD or op in _DOTS or op is _FFMA) and instr not in taken:
                lanes: list[_Sum] = []
                for lane in range(instr.components):
                    candidate = _Sum(instr, lane)
                    if not candidate.absorb(instr, lane):
                        break
                    lanes.append(candidate)
                if lanes and (len(lanes) == 1 or _shared_vector(lanes)):
                    sums += reversed(lanes)
                    taken.update(lanes[0].parts)
        instr = instr.prev
    sums.reverse()
    return sums


def _group(sums: list[_Sum]) -> list[Product]:
    products: list[Product] = []
    for position, first in enumerate(sums):
        if first.grouped:
            continue
        if first.root.components > 1:
            rows = sums[position : position + first.root.components]
        else:
            rows = [first]
            # The rows of one product are near each other, even when two products interleave.
            for other in sums[position + 1 : position + _MOST * _MOST]:
                free = not other.grouped and other.root.components == 1 and len(rows) < _MOST
                if free and _shared_vector([*rows, other]):
                    rows.append(other)
        if len(rows) > 1:
            products.append(_product_of(rows))
            for row in rows:
                row.grouped = True
    return products


def _shared_vector(rows: list[_Sum]) -> list[Scalar]:
    """What all the rows multiply by; empty if there is no such vector."""
    terms = rows[0].terms
    for row in rows:
        if len(row.terms) != len(terms):
            return []
    vector: list[Scalar] = []
    for position, (a, b) in enumerate(terms):
        if _all_multiply_by(rows, position, b):
            vector.append(b)
        elif _all_multiply_by(rows, position, a):
            vector.append(a)
        else:
            return []
    return vector


def _product_of(rows: list[_Sum]) -> Product:
    first, vector = rows[0], _shared_vector(rows)
    product = Product(vector, first.root.flags)
    for row in rows:
        product.results.append((row.root, row.lane))
        for position, (a, b) in enumerate(row.terms):
            product.columns[position].append(a if same_scalar(b, vector[position]) else b)
        if row.lane == 0:
            product.parts += row.parts
    for part in product.parts:
        product.flags = product.flags.merged(part.flags)
        product.fused = product.fused or part.op is _FFMA
        product.dotted = product.dotted or part.op in _DOTS
    return product


def _all_multiply_by(rows: list[_Sum], position: int, factor: Scalar) -> bool:
    for row in rows:
        a, b = row.terms[position]
        if not same_scalar(a, factor) and not same_scalar(b, factor):
            return False
    return True
