"""Gather the constants and the scalars in a sum or a product: `(v * s) * 2 * t` is `v * (s*t*2)`.

The operands are only sorted into three trees, of vectors, scalars and constants. Each keeps the
grouping that the author gave it, so `(a - b)` still cancels first. Half precision has too little
range for this, and exact code may not be touched.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import RELAXED, STRICT
from nirkit.ir.core.graph import IDENTITY, Lanes
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, before, whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis.precision import may_regroup_floats
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_MOST_NODES: Final = 12
_VECTOR: Final = 0
_SCALAR: Final = 1
_CONSTANT: Final = 2


class _Family:
    """An associative and commutative operation, and the one that undoes it."""

    def __init__(self, combine: str, undo: str = "") -> None:
        self.combine = OPCODES[combine]
        self.undo = OPCODES[undo or combine]
        self.is_float = self.combine.result_type == "float"


_FAMILIES: Final[dict[Opcode, _Family]] = {
    op: family
    for family in (
        _Family("fadd", "fsub"),
        _Family("fmul", "fdiv"),
        _Family("iadd", "isub"),
        _Family("imul"),
    )
    for op in (family.combine, family.undo)
}


@function_pass("reassociate", "Gather constants and scalars in sums and products.", CONTROL_FLOW)
def reassociate(function: Function, context: Context) -> bool:
    if not context.reassociate:
        return False
    floats_too = may_regroup_floats(function, context)
    progress = False
    for instr in reversed(function.instructions()):
        if not isinstance(instr, Alu) or instr.first_use is None:
            continue
        family = _FAMILIES.get(instr.op)
        if family is None or (family.is_float and not floats_too) or not _is_free(instr, family):
            continue
        if _joins(instr.srcs[0], instr, family) or _joins(instr.srcs[1], instr, family):
            progress = _Tree(instr, family).improve() or progress
    return progress


def _is_free(alu: Alu, family: _Family) -> bool:
    return not family.is_float or (alu.bit_size > 16 and not alu.flags.bits & (STRICT | RELAXED))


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


class _Tree:
    def __init__(self, root: Alu, family: _Family) -> None:
        self.root = root
        self.family = family
        self.nodes: list[Alu] = []
        self.cost = 0

    def improve(self) -> bool:
        root = self.root
        vector, scalar, constant = self._sort(root, IDENTITY[root.components], False)
        if constant is not None and constant.width > 1:
            result = self._join(self._join(vector, scalar, True), constant, True)
        else:
            result = self._join(vector, self._join(scalar, constant, True), True)
        assert result is not None
        if self.cost >= sum(node.components for node in self.nodes):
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

    def _sort(self, node: Alu, swizzle: tuple[int, ...], inverted: bool) -> list[_Term | None]:
        """The vector, scalar and constant parts of these lanes of `node`."""
        self.nodes.append(node)
        parts: list[_Term | None] = [None, None, None]
        for position, src in enumerate(node.srcs):
            flipped = inverted != (position == 1 and node.op is not self.family.combine)
            value, lanes = src.value, src.select(swizzle)
            if len(self.nodes) < _MOST_NODES and _joins(src, self.root, self.family):
                assert isinstance(value, Alu)
                for kind, term in enumerate(self._sort(value, lanes, flipped)):
                    parts[kind] = self._join(parts[kind], term, kind != _CONSTANT)
                continue
            if isinstance(value, Const):
                kind, is_splat = _CONSTANT, len({value.values[lane] for lane in lanes}) == 1
            else:
                is_splat = lanes.count(lanes[0]) == len(lanes)
                kind = _SCALAR if is_splat else _VECTOR
            operand = _Term(Lanes(value, lanes[:1] if is_splat else lanes), [], flipped)
            parts[kind] = self._join(parts[kind], operand, kind != _CONSTANT)
        return parts

    def _join(self, a: _Term | None, b: _Term | None, costs: bool) -> _Term | None:
        if a is None or b is None:
            return a if b is None else b
        joined = _Term(None, [b, a] if a.inverted else [a, b], a.inverted and b.inverted)
        self.cost += joined.width * costs
        return joined

    def _build(self, builder: Builder, term: _Term) -> Lanes:
        """The leftmost operand of the root is never inverted, so neither is the whole."""
        if term.lanes is not None:
            return term.lanes
        a, b = term.parts
        op = self.family.combine if a.inverted == b.inverted else self.family.undo
        return whole(builder.apply(op, [self._build(builder, a), self._build(builder, b)]))
