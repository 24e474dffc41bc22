"""Turn `P * V * M * v` into `P * (V * (M * v))`, where nothing is exact and it is cheaper.

Only a chain that is grouped from the left, as the language groups it, is touched. In
`P * (V * M) * v` the author asked for `V * M` first, often because two large translations cancel
there, so it stays as it is. So does a product that the author named, which import marks as kept.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import enclosing_loop
from nirkit.ir.core.flags import KEPT, STRICT
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.passes.analysis.lanes import Scalar, is_move, same_scalar
from nirkit.passes.analysis.matrix_products import (
    Product,
    builder_for,
    find_products,
    multiply_columns,
    replace_results,
)
from nirkit.passes.analysis.regrouping import may_regroup, may_regroup_floats
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

Columns = list[list[Scalar]]


@function_pass(
    "reassociate-matrices", "Apply a chain of matrices to the vector one by one.", CONTROL_FLOW
)
def reassociate_matrices(function: Function, context: Context) -> bool:
    if not context.reassociate or not may_regroup_floats(function, context):
        return False
    products = [each for each in find_products(function) if not each.flags.bits & STRICT]
    if len(products) < 3:
        return False
    made_by = {result: (p, row) for p in products for row, result in enumerate(p.results)}
    chains = [chain for chain in map(_Chain, products) if chain.factorise(made_by)]
    columns_of_others = {column for chain in chains for column in chain.inner}
    chains = [c for c in chains if c.product not in columns_of_others and builder_for(c.product)]
    replaced: set[Instr] = set()
    pending = chains
    while pending:
        pending = [chain for chain in _peel(pending, replaced) if chain.factorise(made_by)]
    changed = [chain for chain in chains if chain.applied]
    for chain in reversed(changed):
        chain.build()
    return bool(changed)


class _Chain:
    """A product on its way to `matrix * (applied[-1] * (... * (applied[0] * vector)))`."""

    def __init__(self, product: Product) -> None:
        self.product = product
        self.matrix = product.columns
        self.applied: list[Columns] = []
        self.parts = product.parts  # the arithmetic that reads `matrix` now
        # After `factorise`: `matrix` is `left * right`, and `inner` computes its columns.
        self.inner: list[Product] = []
        self.left: Columns = []
        self.right: Columns = []

    def factorise(self, made_by: dict[Scalar, tuple[Product, int]]) -> bool:
        self.inner = []
        for column in self.matrix:
            if any(entry not in made_by for entry in column):
                return False
            inner = made_by[column[0]][0]
            if inner in self.inner or any(made_by[entry][0] is not inner for entry in column):
                return False
            left = [[each[made_by[entry][1]] for entry in column] for each in inner.columns]
            if self.inner and not _same_matrix(left, self.left):
                return False
            self.left = left
            self.inner.append(inner)
        self.right = [inner.vector for inner in self.inner]
        flags = self.product.flags
        for inner in self.inner:
            flags = flags.merged(inner.flags)
        if not may_regroup(self.product.parts[0].bit_size, flags):
            return False
        # A named product on the right is one operand of the chain, like any other matrix.
        grouped_by_author = all(
            entry in made_by and not made_by[entry][0].flags.bits & KEPT
            for column in self.right
            for entry in column
        )
        loop = enclosing_loop(self.product.parts[0].block)
        same_loop = all(enclosing_loop(inner.parts[0].block) is loop for inner in self.inner)
        return same_loop and not grouped_by_author

    def build(self) -> None:
        product = self.product
        builder = builder_for(product)
        if builder is None:
            return
        vector = product.vector
        for matrix in self.applied:
            value = multiply_columns(builder, matrix, vector)
            vector = [(value, lane) for lane in range(value.components)]
        replace_results(product, builder, multiply_columns(builder, self.matrix, vector))


def _peel(chains: list[_Chain], replaced: set[Instr]) -> list[_Chain]:
    """Take one matrix off each chain for which that pays. Chains that share one go together."""
    groups: dict[Product, list[_Chain]] = {}
    for chain in chains:
        groups.setdefault(chain.inner[0], []).append(chain)
    peeled: list[_Chain] = []
    for group in groups.values():
        readers: set[Instr] = {part for chain in group for part in chain.parts}
        saved: dict[Product, int] = {}
        extra = 0
        inners = {inner for chain in group for inner in chain.inner}
        needless = {inner for inner in inners if _read_only_by(inner, readers, replaced)}
        for chain in group:
            extra += _cost(chain.left) + _cost(chain.right) - _cost(chain.matrix)
            for inner in chain.inner:
                if inner in needless:
                    saved[inner] = max(saved.get(inner, 0), _cost(chain.left))
        if sum(saved.values()) <= extra:
            continue
        replaced.update(readers)
        for chain in group:
            for inner in chain.inner:
                chain.product.flags = chain.product.flags.merged(inner.flags)
            chain.parts = [part for inner in chain.inner if inner in saved for part in inner.parts]
            chain.applied.append(chain.right)
            chain.matrix = chain.left
        peeled += group
    return peeled


def _cost(matrix: Columns) -> int:
    return len(matrix[0]) * (2 * len(matrix) - 1)


def _same_matrix(a: Columns, b: Columns) -> bool:
    if len(a) != len(b):
        return False
    return all(same_scalar(a[j][i], b[j][i]) for j in range(len(a)) for i in range(len(a[j])))


def _read_only_by(product: Product, readers: set[Instr], replaced: set[Instr]) -> bool:
    pending = product.roots()
    while pending:
        for use in pending.pop().uses():
            user = use.user
            if isinstance(user, Alu) and is_move(user):
                pending.append(user)
            elif user not in readers and user not in replaced:
                return False
    return True
