"""Turn `M * v` into one dot product for each row of M, where the rows can be had as vectors.

- A built-in's rows are the columns of its partner, which is declared if need be. The original
  goes if nothing else reads it.
- A row-major member already holds rows. There it is `v * M` that would gather strided columns, so
  that product turns the other way, into a sum of rows.
- With `flip_user_matrices`, any other uniform matrix is declared transposed, as the header says.

Hardware may sum a dot product in any order, so exact products stay.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.flags import STRICT
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import IDENTITY, Instr, Lanes, Src
from nirkit.ir.core.instructions import DEREF_ARRAY, Alu, Deref, Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Function, Shader, Variable
from nirkit.ir.core.transposes import BUILTIN_MATRICES, builtin_source
from nirkit.ir.core.types import Matrix
from nirkit.ir.edit.builder import Builder, before, lane
from nirkit.ir.ops.effects import is_plain
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.passes.analysis.lanes import Scalar, gather, origin
from nirkit.passes.analysis.matrix_products import (
    Product,
    builder_for,
    find_products,
    multiply_columns,
    replace_results,
)
from nirkit.passes.analysis.regrouping import may_regroup
from nirkit.passes.context import Context
from nirkit.passes.matrices._transposition import Partners, Transposer
from nirkit.passes.registry import shader_pass
from nirkit.passes.values.copy_prop import copy_prop
from nirkit.passes.values.cse import cse
from nirkit.passes.values.dce import dce

_MODES: Final = modes.UNIFORM | modes.UBO | modes.PUSH_CONST | modes.SSBO


class _Element:
    """`matrix[column][row]`, as some load reads it."""

    def __init__(self, variable: Variable, matrix: Deref, column: int, row: int) -> None:
        self.variable = variable
        self.matrix = matrix
        self.column = column
        self.row = row


@shader_pass("flip-matrices", "Turn matrix times vector into dot products.", CONTROL_FLOW)
def flip_matrices(shader: Shader, context: Context) -> bool:
    if context.exact:
        return False
    flipper = _Flipper(shader, "flip_user_matrices" in context.options)
    flipped = [function for function in shader.functions if flipper.run(function)]
    if flipper.transposer is not None:
        flipper.transposer.apply()
    for function in flipped:
        for tidy in (cse, copy_prop, cse, dce):
            tidy(function, context)
    flipper.partners.trim()
    return bool(flipped)


class _Flipper:
    def __init__(self, shader: Shader, on_request: bool) -> None:
        self.partners = Partners(shader)
        self.controls = FloatControls(shader)
        self.transposer = Transposer(shader) if on_request else None

    def run(self, function: Function) -> bool:
        units = _restore_unit_factors(function)
        progress = False
        replaced: dict[Scalar, Scalar] = {}
        for product in find_products(function):
            # It may multiply the result of a product that has been flipped since it was found.
            product.vector = [replaced.get(scalar, scalar) for scalar in product.vector]
            value = self._flip(product)
            if value is not None:
                replaced.update({old: (value, row) for row, old in enumerate(product.results)})
                progress = True
        for src, unit in units:
            if src.value is unit:
                src.set(unit.srcs[0].value, unit.srcs[0].swizzle)
            one = unit.srcs[1].value
            unit.remove()
            if one.first_use is None:
                one.remove()
        return progress

    def _flip(self, product: Product) -> Instr | None:
        if product.flags.bits & STRICT:
            return None
        if not self.controls.allows_inexact(product.parts[0].bit_size):
            return None
        grid = _grid(product)
        builder = builder_for(product) if grid else None
        if builder is None:
            return None
        first = grid[0][0]
        row_major = _is_row_major(first.matrix)
        value: Instr
        if row_major and product.dotted and _is_regular(grid, False):
            value = multiply_columns(builder, product.columns, product.vector)
        elif not _is_regular(grid, True) or product.dotted or not _may_sort(product, grid):
            return None
        elif row_major or self._transposes(first):
            value = _dots(builder, product, grid, None)
        else:
            partner = self.partners.of(first.variable)
            if partner is None:
                return None
            matrix = builder.follow(builder.deref_var(partner), first.matrix.path()[1:])
            value = _dots(builder, product, grid, matrix)
        replace_results(product, builder, value)
        return value

    def _transposes(self, element: _Element) -> bool:
        name = element.variable.name
        if self.transposer is None or name in BUILTIN_MATRICES or builtin_source(name):
            return False
        return self.transposer.request(element.matrix)


def _is_row_major(matrix: Deref) -> bool:
    for step in reversed(matrix.path()):
        declaration = step.member or step.variable
        if declaration is not None:
            return declaration.row_major
    return False


def _restore_unit_factors(function: Function) -> list[tuple[Src, Alu]]:
    """Make `+ M[3]` into `+ M[3] * 1.0` again, as it was in `M * vec4(p, 1.0)`.

    Returns each changed source with its product, which the caller removes after flipping.
    """
    units: list[tuple[Src, Alu]] = []
    for instr in function.instructions():
        if isinstance(instr, Alu) and instr.op.name in ("fadd", "ffma"):
            for src in instr.srcs if len(instr.srcs) == 2 else instr.srcs[2:]:
                if _element(origin(src.value, src.swizzle[0])) is not None:
                    builder = before(instr)
                    unit = builder.alu("fmul", src, builder.real(1.0, instr.bit_size))
                    src.set(unit, IDENTITY[unit.components])
                    units.append((src, unit))
    return units


def _element(scalar: Scalar) -> _Element | None:
    load, row = scalar
    if not (isinstance(load, Intrinsic) and load.info is LOAD_DEREF):
        return None
    column: Deref | None = load.deref()
    if column is not None and column.is_lane():
        row, column = column.constant_index(), column.parent
    if column is None or column.kind != DEREF_ARRAY or not column.mode & _MODES:
        return None
    matrix, variable = column.parent, column.root().variable
    if matrix is None or variable is None or not isinstance(matrix.type, Matrix):
        return None
    index = column.constant_index()
    if not (0 <= index < matrix.type.length and 0 <= row < column.type.components):
        return None
    return _Element(variable, matrix, index, row) if is_plain(load) else None


def _grid(product: Product) -> list[list[_Element]]:
    """The element in each term of each result; empty unless they are all of one matrix."""
    grid: list[list[_Element]] = []
    for scalars in product.rows():
        grid.append([])
        for scalar in scalars:
            element = _element(scalar)
            if element is None or (grid[0] and not _same_place(grid[0][0].matrix, element.matrix)):
                return []
            grid[-1].append(element)
    return grid


def _same_place(a: Deref, b: Deref) -> bool:
    left, right = a.path(), b.path()
    if len(left) != len(right) or left[0].variable is not right[0].variable:
        return False
    for one, other in zip(left[1:], right[1:], strict=True):
        index = one.constant_index()
        if index != other.constant_index():
            return False
        if index < 0 and one.srcs[-1].value is not other.srcs[-1].value:
            return False
    return True


def _is_regular(grid: list[list[_Element]], by_rows: bool) -> bool:
    """Whether each result sums along a row, as in `M * v`; or else along a column."""
    for line in grid:
        for element, above in zip(line, grid[0], strict=True):
            if by_rows and (element.row != line[0].row or element.column != above.column):
                return False
            if not by_rows and (element.column != line[0].column or element.row != above.row):
                return False
    return True


def _may_sort(product: Product, grid: list[list[_Element]]) -> bool:
    """A dot product takes the terms in the matrix's order. The first two commute anyway."""
    columns = [element.column for element in grid[0]]
    in_order = sorted(columns[:2]) + columns[2:] == sorted(columns)
    return in_order or may_regroup(product.parts[0].bit_size, product.flags)


def _dots(
    builder: Builder, product: Product, grid: list[list[_Element]], transpose: Deref | None
) -> Instr:
    """The rows come from `transpose`, or else from the loads that are there."""
    order = [at for _, at in sorted([(each.column, at) for at, each in enumerate(grid[0])])]
    vector = gather(builder, [origin(*product.vector[at]) for at in order])
    results: list[Lanes] = []
    for line, scalars in zip(grid, product.rows(), strict=True):
        if transpose is None:
            row = gather(builder, [scalars[at] for at in order])
        else:
            loaded = builder.load(builder.deref_array(transpose, line[0].row))
            row = Lanes(loaded, tuple([line[at].column for at in order]))
        results.append(lane(builder.alu(f"fdot{len(order)}", row, vector), 0))
    return builder.vec(results)
