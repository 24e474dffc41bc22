"""Gather the constants and the scalars in a sum or a product: `(v * s) * 2 * t` is `v * (s*t*2)`.

The operands are only sorted into three trees, of vectors, scalars and constants. Each keeps the
grouping that the author gave it. Floats move only as far as `regrouping` allows, which for most
sums means that constants merge where they follow each other, as in `(x + 1.0) + 2.0`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import IDENTITY, Lanes
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, before, whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis import regrouping
from nirkit.passes.analysis.changes import BY_REASSOCIATION, unseen_instructions
from nirkit.passes.analysis.operands import is_repeated
from nirkit.passes.analysis.ranges import Ranges
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.values._scales import move_scale

_MOST_NODES: Final = 12
_FMUL: Final = OPCODES["fmul"]
_FREE_FACTORS: Final = (0.5, 2.0, 4.0)
_VECTOR: Final = 0
_SCALAR: Final = 1
_CONSTANT: Final = 2
_KINDS: Final = (_VECTOR, _SCALAR, _CONSTANT)


class _Family:
    """An associative and commutative operation, and the one that undoes it."""

    def __init__(self, combine: str, undo: str = "", is_sum: bool = False) -> None:
        self.combine = OPCODES[combine]
        self.undo = OPCODES[undo or combine]
        self.is_sum = is_sum
        self.is_float = self.combine.result_type == "float"


_FAMILIES: Final[dict[Opcode, _Family]] = {
    op: family
    for family in (
        _Family("fadd", "fsub", is_sum=True),
        _Family("fmul", "fdiv"),
        _Family("iadd", "isub", is_sum=True),
        _Family("imul"),
    )
    for op in (family.combine, family.undo)
}


@function_pass("reassociate", "Gather constants and scalars in sums and products.", CONTROL_FLOW)
def reassociate(function: Function, context: Context) -> bool:
    if not context.reassociate:
        return False
    floats_too = regrouping.may_regroup_floats(function, context)
    ranges = Ranges()
    progress = False
    for instr in reversed(list(unseen_instructions(function, context, BY_REASSOCIATION))):
        if not isinstance(instr, Alu) or instr.first_use is None:
            continue
        if floats_too and move_scale(instr):
            progress = True
            continue
        family = _FAMILIES.get(instr.op)
        if family is None or (family.is_float and not floats_too) or not _is_free(instr, family):
            continue
        is_tree = _joins(instr.srcs[0], instr, family) or _joins(instr.srcs[1], instr, family)
        if is_tree and _count_gatherable(instr, family, 1) > 1:
            if _Tree(instr, family, False).improve(ranges) or (
                family.is_float and _Tree(instr, family, True).improve(ranges)
            ):
                progress = True
    return progress


def _count_gatherable(node: Alu, family: _Family, depth: int) -> int:
    """The constants in a tree, and the scalars in one of vectors. It takes two to gain anything."""
    count = 0
    for src in node.srcs:
        value = src.value
        if depth < _MOST_NODES and _joins(src, node, family):
            assert isinstance(value, Alu)
            count += _count_gatherable(value, family, depth + 1) if src.is_whole() else 2
        elif isinstance(value, Const) or (node.components > 1 and is_repeated(src.swizzle)):
            count += 1
        if count > 1:
            break
    return count


def _is_free(alu: Alu, family: _Family) -> bool:
    return not family.is_float or regrouping.may_regroup(alu.bit_size, alu.flags)


def _is_modifier(node: Alu) -> bool:
    """Whether it scales a product by a factor that GPUs apply to a result for nothing."""
    if node.op is not _FMUL:
        return False
    for scaled, factor in (node.srcs, node.srcs[::-1]):
        if isinstance(scaled.value, Alu) and scaled.value.op is _FMUL:
            values = regrouping.constant_floats(factor)
            if values and all([value in _FREE_FACTORS for value in values]):
                return not any([isinstance(src.value, Const) for src in scaled.value.srcs])
    return False


def _joins(src: Lanes, root: Alu, family: _Family) -> bool:
    value = src.value
    if not isinstance(value, Alu) or not (value.op is family.combine or value.op is family.undo):
        return False
    return value.has_one_use() and value.block is root.block and _is_free(value, family)


class _Term:
    """An operand, or an operation on two terms. `inverted` means its negative or reciprocal."""

    def __init__(self, lanes: Lanes | None, parts: list[_Term], inverted: bool) -> None:
        self.lanes = lanes
        self.parts = parts
        self.inverted = inverted
        self.width: int = len(lanes.swizzle) if lanes is not None else max(p.width for p in parts)
        self.is_constant = lanes is not None and isinstance(lanes.value, Const)
        # Only for floats: whether a run-time divisor is in it, and the lanes of a constant.
        self.has_divisor: bool = any([part.has_divisor for part in parts])
        self.values: list[float] = []


class _Tree:
    """With `only_constants`, it takes in just the operations that have a constant operand."""

    def __init__(self, root: Alu, family: _Family, only_constants: bool) -> None:
        self.root = root
        self.family = family
        self.only_constants = only_constants
        self.nodes: list[Alu] = []
        self.operands: list[regrouping.Term] = []
        self.cost = 0
        self.is_safe = True  # no new intermediate breaks the float contract

    def improve(self, ranges: Ranges) -> bool:
        root = self.root
        vector, scalar, constant = self._sort(root, IDENTITY[root.components], False)
        if constant is not None and constant.width > 1:
            result = self._join(self._join_anew(vector, scalar), constant)
        else:
            result = self._join(vector, self._join(scalar, constant))
        assert result is not None
        if self.cost >= sum([node.components for node in self.nodes if not _is_modifier(node)]):
            return False
        if self.family.is_float and not (self.is_safe and self._may_reorder(ranges)):
            return False
        builder = before(root)
        for node in self.nodes:
            builder.flags = builder.flags.merged(node.flags)
        built = self._build(builder, result)
        spread = built.swizzle * (root.components // len(built.swizzle))
        root.replace_uses(builder.mov(Lanes(built.value, spread)))
        for node in self.nodes:
            node.remove()
        return True

    def _may_reorder(self, ranges: Ranges) -> bool:
        operands = self.operands
        if len([lanes for lanes, _ in operands if not isinstance(lanes.value, Const)]) < 2:
            return True  # only constants meet, and each merge has been checked
        if self.family.is_sum:
            return regrouping.may_reorder_sum(operands, ranges)
        return regrouping.has_moderate_constants(operands)

    def _sort(self, node: Alu, swizzle: tuple[int, ...], inverted: bool) -> list[_Term | None]:
        """The vector, scalar and constant parts of these lanes of `node`."""
        self.nodes.append(node)
        sides: list[list[_Term | None]] = []
        for position, src in enumerate(node.srcs):
            flipped = inverted != (position == 1 and node.op is not self.family.combine)
            value, lanes = src.value, src.select(swizzle)
            if self._takes_in(src):
                assert isinstance(value, Alu)
                sides.append(self._sort(value, lanes, flipped))
            else:
                sides.append(self._operand(Lanes(value, lanes), flipped))
        left, right = sides
        # Where both sides are of one kind, their join is the operation that the author wrote.
        is_authors = len([1 for k in _KINDS if left[k] is not None or right[k] is not None]) == 1
        if is_authors and left[_CONSTANT] is None:
            return [self._join(left[kind], right[kind]) for kind in _KINDS]
        return [self._join_anew(left[kind], right[kind]) for kind in _KINDS]

    def _takes_in(self, src: Lanes) -> bool:
        if len(self.nodes) >= _MOST_NODES or not _joins(src, self.root, self.family):
            return False
        return not self.only_constants or any([isinstance(s.value, Const) for s in src.value.srcs])

    def _operand(self, lanes: Lanes, inverted: bool) -> list[_Term | None]:
        value, swizzle = lanes.value, lanes.swizzle
        if isinstance(value, Const):
            kind, is_splat = _CONSTANT, len({value.values[lane] for lane in swizzle}) == 1
        else:
            is_splat = is_repeated(swizzle)
            kind = _SCALAR if is_splat else _VECTOR
        term = _Term(Lanes(value, swizzle[:1] if is_splat else swizzle), [], inverted)
        if self.family.is_float:
            self.operands.append((lanes, inverted))
            term.has_divisor = not self.family.is_sum and regrouping.divides((lanes, inverted))
            if kind == _CONSTANT:
                term.values = regrouping.constant_floats(lanes) or []
        return [term if each == kind else None for each in _KINDS]

    def _join(self, a: _Term | None, b: _Term | None) -> _Term | None:
        if a is None or b is None:
            return a if b is None else b
        joined = _Term(None, [b, a] if a.inverted else [a, b], a.inverted and b.inverted)
        joined.is_constant = a.is_constant and b.is_constant
        self.cost += 0 if joined.is_constant else joined.width
        return joined

    def _join_anew(self, a: _Term | None, b: _Term | None) -> _Term | None:
        """A join that makes an intermediate which the author did not write."""
        joined = self._join(a, b)
        if a is None or b is None or joined is None:
            return joined
        if a.has_divisor and b.has_divisor:
            self.is_safe = False
        if a.values and b.values:
            joined.values = self._merged(joined.parts[0], joined.parts[1])
        return joined

    def _merged(self, a: _Term, b: _Term) -> list[float]:
        size, undoes = self.root.bit_size, a.inverted != b.inverted
        values: list[float] = []
        for x, y in zip(a.values, b.values, strict=True):
            if self.family.is_sum:
                merged = regrouping.merged_addends(x, -y if undoes else y, size)
            else:
                merged = regrouping.merged_factors(x, y, undoes, size)
            if merged is None:
                self.is_safe = False
                return []
            values.append(merged)
        return values

    def _build(self, builder: Builder, term: _Term) -> Lanes:
        """The leftmost operand of the root is never inverted, so neither is the whole."""
        if term.lanes is not None:
            return term.lanes
        a, b = term.parts
        op = self.family.combine if a.inverted == b.inverted else self.family.undo
        return whole(builder.apply(op, [self._build(builder, a), self._build(builder, b)]))
