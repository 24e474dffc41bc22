"""Find the first rule that matches an instruction and is allowed to touch it."""

from __future__ import annotations

from nirkit.ir.core.constructs import enclosing_loop
from nirkit.ir.core.flags import (
    AS_INT,
    EXACT,
    PRESERVE,
    PRESERVE_INF,
    PRESERVE_NAN,
    PRESERVE_SIGNED_ZERO,
    RELAXED,
    Flags,
)
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import IDENTITY, Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.scalar import evaluate
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.analysis.operands import (
    constant_lanes,
    is_repeated,
    resolve,
    same_lanes,
    sole_user,
)
from nirkit.passes.analysis.ranges import CLAMPS, Range, Ranges, constant_range
from nirkit.passes.analysis.regrouping import fits, is_narrow
from nirkit.passes.rules.index import Form, RulePlan, State, Test, is_gather
from nirkit.passes.rules.model import (
    CONST,
    FITS,
    HOLDS,
    INF,
    LITERAL,
    LOWER,
    NAN,
    POWER_OF_TWO,
    RANGE,
    ROUNDING,
    SIGNED_ZERO,
    VARIABLE,
    Guard,
    Node,
    postorder,
)


class Match:
    """`flags` are those of the whole matched tree, merged."""

    def __init__(self, plan: RulePlan, bindings: dict[int, Lanes], flags: Flags) -> None:
        self.plan = plan
        self.bindings = bindings
        self.flags = flags


class Matcher:
    def __init__(self, controls: FloatControls, exact: bool, prefers_bits: bool) -> None:
        self._prefers_bits = prefers_bits
        self._controls = controls
        self._exact = exact
        self._ranges = Ranges()
        self._ranges_for_clamps = Ranges(clamps_drop_nan=True)
        self._slots: list[list[Lanes]] = []  # the operands of each operation matched so far
        self._best: Match | None = None

    def match(self, root: Alu, tree: State) -> Match | None:
        self._descend(root, tree, list(root.srcs))
        # Cleared afterwards: mypyc would take an earlier `= None` as the type that is returned.
        best = self._best
        self._best = None
        return best

    def _descend(self, root: Alu, state: State, operands: list[Lanes]) -> None:
        self._slots.append(operands)
        self._walk(root, state)
        self._slots.pop()

    def _walk(self, root: Alu, state: State) -> None:
        for form in state.forms:
            if self._best is None or form.plan.priority < self._best.plan.priority:
                self._try(root, form)
        for test in state.tests:
            operand = self._slots[test.slot][test.position]
            instr = operand.value
            if isinstance(instr, Alu) and is_move(instr):
                operand = resolve(operand)
                instr = operand.value
            if isinstance(instr, Alu) and not is_move(instr):
                following = test.by_opcode.get(instr.op)
                if following is not None:
                    self._descend(root, following, _operands(instr, operand.swizzle))
            elif isinstance(instr, (Alu, Const)) and (test.by_literal or test.if_constant):
                self._test_constant(root, test, constant_lanes(operand))
            following = test.by_width.get(len(operand.swizzle)) if test.by_width else None
            if following is not None:
                self._descend(root, following, [Lanes(instr, (lane,)) for lane in operand.swizzle])

    def _test_constant(self, root: Alu, test: Test, values: tuple[int, ...] | None) -> None:
        if values is not None:
            following = test.by_literal.get(values[0])
            if following is not None and is_repeated(values):
                self._walk(root, following)
            if test.if_constant is not None:
                self._walk(root, test.if_constant)

    def _try(self, root: Alu, form: Form) -> None:
        """The opcodes and literals are right; check the rest."""
        plan = form.plan
        width = plan.rule.pattern.width
        if (width and width != root.components) or plan.rule.pattern.promises & ~root.flags.bits:
            return
        if plan.adds_bit_operation and root.flags.bits & AS_INT and not self._prefers_bits:
            return  # GLSL ES 1.00 has `int` but no bit operations, and a driver finds them itself
        bindings: dict[int, Lanes] = {}
        freed: list[Instr] = []
        flags = root.flags
        for spot in form.spots:
            node = spot.node
            written = self._slots[spot.slot][spot.position]
            if written.value.bit_size != node.bit_size:
                return
            if node.kind == VARIABLE:
                if not _bind(node, resolve(written), bindings):
                    return
            elif node.kind != LITERAL and not is_gather(node):
                operand = resolve(written)
                if not _reads_as_written(node, operand.swizzle):
                    return
                if node.promises & ~operand.value.flags.bits:
                    return
                if node.once:
                    if not _is_freed(written, operand, plan, root):
                        return
                    freed.append(operand.value)
                flags = flags.merged(operand.value.flags)
        if freed and any([bound.value in freed for bound in bindings.values()]):
            return  # the replacement would keep it alive
        if not self._may_touch(plan, flags.bits):
            return
        if plan.rule.losses & RANGE and is_narrow(plan.float_sizes & 16, flags):
            return
        is_plain_clamp = root.op.name in CLAMPS and not flags.bits & PRESERVE_NAN
        ranges = self._ranges_for_clamps if is_plain_clamp else self._ranges
        for guard in plan.rule.guards:
            if guard.name == FITS:
                if not _fits(guard.args[0], bindings, flags):
                    return
            elif not _holds(guard, bindings, ranges):
                return
        self._best = Match(plan, bindings, flags)

    def _may_touch(self, plan: RulePlan, flags: int) -> bool:
        """The law of exactness."""
        losses = plan.rule.losses
        if plan.rule.stage == LOWER:
            return not (plan.counts_uses and flags & EXACT)
        if plan.float_sizes & self._controls.nonstandard:
            return False
        if flags & EXACT:
            return not (losses or plan.counts_uses or plan.has_loose_operation)
        if self._exact:
            return not (losses or plan.has_loose_operation)
        if plan.float_sizes & self._controls.preserving:
            flags |= PRESERVE
        return not losses & _kept(flags)


def _holds(guard: Guard, bindings: dict[int, Lanes], ranges: Ranges) -> bool:
    name, first = guard.name, guard.args[0]
    if name == CONST:
        varies = first.kind == VARIABLE and constant_lanes(bindings[first.value]) is None
        return varies == guard.negated
    if name == HOLDS:
        return all([bool(lane) != guard.negated for lane in _computed(first, bindings)])
    if name == POWER_OF_TWO:
        return all([lane.bit_count() == 1 for lane in _computed(first, bindings)])
    known = _range(first, bindings, ranges)
    if name == "at_most":
        return known.high <= _range(guard.args[1], bindings, ranges).low
    if name == "below":
        return known.high < _range(guard.args[1], bindings, ranges).low
    if name == "number":
        return not known.may_be_nan
    if name == "finite":
        return not known.may_be_nan and known.is_bounded()
    if name == "integral":
        return known.integral
    return known.low >= 0.0 and (name == "nonnegative" or known.high <= 1.0)


def _fits(merge: Node, bindings: dict[int, Lanes], flags: Flags) -> bool:
    """Whether the operation is left for run time, or gives a constant that is in range."""
    for node in postorder([merge]):
        if node.kind == VARIABLE and constant_lanes(bindings[node.value]) is None:
            return True
    size = 16 if flags.bits & RELAXED else merge.bit_size
    may_be_zero = merge.name in ("fadd", "fsub") or any(
        [not any(_computed(arg, bindings)) for arg in merge.args]
    )
    values = [bits_to_float(lane, merge.bit_size) for lane in _computed(merge, bindings)]
    return all([fits(value, size, may_be_zero) for value in values])


def _range(node: Node, bindings: dict[int, Lanes], ranges: Ranges) -> Range:
    if node.kind == LITERAL:
        return constant_range((node.value,), node.bit_size)
    return ranges.of(bindings[node.value])


def _operands(instr: Alu, swizzle: tuple[int, ...]) -> list[Lanes]:
    """What the given lanes of the result are computed from."""
    if instr.op.result_size or swizzle == IDENTITY[instr.components]:
        return list(instr.srcs)
    return [Lanes(src.value, src.select(swizzle)) for src in instr.srcs]


def _bind(node: Node, operand: Lanes, bindings: dict[int, Lanes]) -> bool:
    if node.width == 1 and len(operand.swizzle) > 1:
        if not is_repeated(constant_lanes(operand) or operand.swizzle):
            return False
        operand = Lanes(operand.value, operand.swizzle[:1])
    earlier = bindings.get(node.value)
    if earlier is None:
        bindings[node.value] = operand
        return True
    return same_lanes(earlier, operand)


def _reads_as_written(node: Node, swizzle: tuple[int, ...]) -> bool:
    """The lanes of a fixed-width result are not interchangeable."""
    width = OPCODES[node.name].result_size
    if width < 2:
        return True
    wanted = node.swizzle or IDENTITY[width]
    return swizzle == (wanted * len(swizzle) if len(wanted) == 1 else wanted)


def _is_freed(written: Lanes, operand: Lanes, plan: RulePlan, root: Alu) -> bool:
    if sole_user(written.value) is None or sole_user(operand.value) is None:
        return False
    block = operand.value.block
    if block is not root.block and enclosing_loop(block) is not enclosing_loop(root.block):
        return False  # its work would move into a loop
    # Freeing a scalar does not pay for a second vector operation.
    return operand.value.components >= len(operand.swizzle) or len(plan.runtime_steps) < 2


def _kept(flags: int) -> int:
    """The losses that these flags forbid."""
    kept = ROUNDING if flags & PRESERVE else 0
    kept |= SIGNED_ZERO if flags & PRESERVE_SIGNED_ZERO else 0
    kept |= INF if flags & PRESERVE_INF else 0
    return kept | (NAN if flags & PRESERVE_NAN else 0)


def _computed(expression: Node, bindings: dict[int, Lanes]) -> tuple[int, ...]:
    """The value of an expression whose variables are all constant."""
    values: dict[Node, tuple[int, ...]] = {}
    for node in postorder([expression]):
        if node.kind == VARIABLE:
            lanes = constant_lanes(bindings[node.value]) or ()
        elif node.kind == LITERAL:
            lanes = (node.value,)
        else:
            op = OPCODES[node.name]
            sources = [values[arg] for arg in node.args]
            width = max([len(source) for source in sources])
            spread = [
                source * (size or width) if len(source) == 1 else source
                for source, size in zip(sources, op.source_sizes, strict=True)
            ]
            lanes = evaluate(op, node.operand_bit_size(op.source_bits), spread)
        values[node] = tuple([lanes[lane] for lane in node.swizzle]) or lanes
    return values[expression]
