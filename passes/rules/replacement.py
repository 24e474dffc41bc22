"""Build a rule's replacement.

A term that is the same in every lane stays a scalar until a vector is needed, so a rule never
widens scalar work. Constants stay outside the block until an instruction reads them.
"""

from __future__ import annotations

from nirkit.ir.core.flags import AS_FLOAT, AUTHOR_TYPE, EXACT, PROMISES, RELAXED
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.edit.builder import Builder, before, whole
from nirkit.ir.edit.records import follow_lanes
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis.folding import fold
from nirkit.passes.analysis.operands import constant_lanes, is_repeated
from nirkit.passes.rules.index import is_gather
from nirkit.passes.rules.matcher import Match
from nirkit.passes.rules.model import LITERAL, VARIABLE, Node


def replace(root: Alu, match: Match, controls: FloatControls, exact: bool) -> list[Alu]:
    """Move the uses of `root` to the replacement; give the new instructions, in order."""
    last_old = root.prev
    builder = before(root)
    plan = match.plan
    # Where floats are involved, the inner terms need not have the root's type.
    dropped = PROMISES | RELAXED * plan.needs_whole_words | AUTHOR_TYPE * (plan.float_sizes != 0)
    builder.flags = match.flags.without_bits(dropped)
    terms: dict[Node, Lanes] = {}
    for node in plan.steps:
        if node is plan.rule.replacement:
            is_float = root.op.result_type == "float"
            own = AS_FLOAT if is_float else root.flags.bits & AUTHOR_TYPE
            builder.flags = builder.flags.without_bits(AUTHOR_TYPE).with_bits(own)
        if node.kind == VARIABLE:
            term = match.bindings[node.value]
        elif node.kind == LITERAL:
            term = whole(Const(node.bit_size, (node.value,)))
        else:
            term = _operation(builder, node, [terms[arg] for arg in node.args], controls, exact)
        if node.swizzle and len(term.swizzle) > 1:
            term = Lanes(term.value, term.select(node.swizzle))
        terms[node] = _narrowed(term)
    _redirect(builder, root, _spread(terms[plan.rule.replacement], root.components))
    made: list[Alu] = []
    instr = root.block.first if last_old is None else last_old.next
    while instr is not None and instr is not root:
        if isinstance(instr, Alu):
            made.append(instr)
        instr = instr.next
    if made:
        made[-1].name = root.name
    return made


def _operation(
    builder: Builder, node: Node, args: list[Lanes], controls: FloatControls, exact: bool
) -> Lanes:
    if node.name == "mov":
        return args[0]
    if is_gather(node) and all([arg.value is args[0].value for arg in args]):
        return Lanes(args[0].value, tuple([arg.swizzle[0] for arg in args]))
    op = OPCODES[node.name]
    width = max([len(arg.swizzle) for arg in args])
    sources = [_spread(arg, size or width) for arg, size in zip(args, op.source_sizes, strict=True)]
    is_exact = exact or builder.flags.bits & EXACT != 0
    values = fold(op, node.operand_bit_size(op.source_bits), sources, is_exact, controls)
    if values is not None:
        return whole(Const(node.bit_size, values))
    for source in sources:
        _place(builder, source.value)
    return whole(builder.apply(op, sources))


def _redirect(builder: Builder, root: Alu, result: Lanes) -> None:
    values = constant_lanes(result)
    if values is not None:
        result = whole(builder.const(root.bit_size, values))
    if root.watches is not None:
        follow_lanes(root, result)
    as_value: Instr | None = None
    for use in root.uses():
        if isinstance(use.user, Alu):
            use.set(result.value, result.select(use.swizzle))
        else:
            as_value = as_value or builder.mov(result)
            use.set(as_value)


def _place(builder: Builder, value: Instr) -> None:
    if value.removed:
        builder.block.insert(value, builder.cursor)


def _narrowed(term: Lanes) -> Lanes:
    if len(term.swizzle) > 1 and is_repeated(constant_lanes(term) or term.swizzle):
        return Lanes(term.value, term.swizzle[:1])
    return term


def _spread(term: Lanes, width: int) -> Lanes:
    return term if len(term.swizzle) == width else Lanes(term.value, term.swizzle * width)
