"""Move arithmetic from the fragment stage to the one before it, where that needs no more cells."""

from __future__ import annotations

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Intrinsic
from nirkit.ir.core.opcode import DOT
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import numeric
from nirkit.ir.core.varyings import location_of
from nirkit.ir.edit.builder import Builder, after
from nirkit.passes.link.boundary import Boundary
from nirkit.passes.link.edits import declare_like, point_at, replace_lanes
from nirkit.passes.link.movable import Movable, Node


def move_arithmetic(boundary: Boundary) -> bool:
    producer, consumer = boundary.producer, boundary.consumer
    if consumer.kind != "fragment" or consumer.context.exact or not consumer.context.reassociate:
        return False
    for shader in (producer.shader, consumer.shader):
        if not FloatControls(shader).allows_inexact(32) or shader.late_rules_done:
            return False
    if len([function for function in consumer.shader.functions if function.defined]) > 1:
        return False  # a call that was not inlined may read the inputs too
    movable = Movable(boundary, consumer.shader.entry_points[0].function)
    moved = _choose(movable.nodes)
    results = [node for node in movable.nodes if node.cell < 0 and _crosses(node, moved)]
    _send(boundary, results)
    return bool(results)


def _crosses(node: Node, moved: set[Node]) -> bool:
    """Whether it takes a cell, when the producer computes all of `moved`."""
    return node in moved and (node.kept or not moved.issuperset(node.users))


def _choose(nodes: list[Node]) -> set[Node]:
    """Try each connected graph whole, as a matrix product needs; then one step at a time."""
    moved = {node for node in nodes if node.cell >= 0}
    seen: set[Node] = set()
    for node in nodes:
        if node not in seen:
            graph = _reach([node], set(), through_users=True)
            seen |= graph
            _move_unless_wider(graph - moved, moved)
    for node in nodes:
        if node in moved and not node.kept:
            _move_unless_wider(_reach(node.users, moved, through_users=False), moved)
    return moved


def _reach(starts: list[Node], known: set[Node], through_users: bool) -> set[Node]:
    found: set[Node] = set()
    pending = list(starts)
    while pending:
        node = pending.pop()
        if node.family and node not in found and node not in known:
            found.add(node)
            pending += node.operands + node.users if through_users else node.operands
    return found


def _move_unless_wider(more: set[Node], moved: set[Node]) -> None:
    touched = more | {operand for node in more for operand in node.operands}
    cells = len([node for node in touched if _crosses(node, moved)])
    moved |= more
    if len([node for node in touched if _crosses(node, moved)]) > cells:
        moved -= more


def _send(boundary: Boundary, results: list[Node]) -> None:
    """Each result gets a varying of its own past the last one, for `pack` to place."""
    cells = [*boundary.outputs.slot_at, *boundary.inputs.slot_at]
    location = max([location_of(cell) for cell in cells], default=0)
    replaced: dict[Instr, dict[int, Lanes]] = {}
    for node in results:
        location += 1
        alu, lane = node.scalar
        assert isinstance(alu, Alu)
        type = numeric("float" if alu.op.result_type == "float" else "uint", 32)
        source = _first_input(node).cell
        output, input = boundary.outputs.slot_at[source], boundary.inputs.slot_at[source]
        sent = declare_like(boundary.producer.shader, output, output.name, type, location)
        for site in range(len(boundary.writes[source])):
            _store_at(boundary, node, sent, site)
        received = declare_like(boundary.consumer.shader, input, input.name, type, location)
        builder = Builder(alu.block, alu)
        value = builder.load(builder.deref_var(received))
        replaced.setdefault(alu, {})[lane] = Lanes(value, (0,))
    for instr, lanes in replaced.items():
        replace_lanes(instr, lanes)


def _first_input(node: Node) -> Node:
    while node.cell < 0:
        node = [operand for operand in node.operands if operand.family][0]
    return node


def _store_at(boundary: Boundary, result: Node, output: Variable, site: int) -> None:
    """Compute it after the last of the stores that write its inputs at this site."""
    inputs = [node for node in _reach([result], set(), through_users=False) if node.cell >= 0]
    stores = [boundary.writes[node.cell][site].store for node in inputs]
    last = max(stores, key=lambda store: store.position)
    builder = after(last.instr)
    values: dict[Node, Lanes] = {}
    for node in inputs:
        value, lane = boundary.writes[node.cell][site].value
        values[node] = Lanes(value, (lane,))
    pending = [result]
    while pending:
        node = pending[-1]
        missing = [operand for operand in node.operands if operand not in values]
        if missing:
            pending += missing
        elif pending.pop() not in values:
            values[node] = _compute(builder, node, [values[each] for each in node.operands])
    builder.store(point_at(builder, output, last.vertex), builder.mov(values[result]))


def _compute(builder: Builder, node: Node, operands: list[Lanes]) -> Lanes:
    instr, lane = node.scalar
    if isinstance(instr, Const):
        return Lanes(builder.const(instr.bit_size, (instr.values[lane],)), (0,))
    if isinstance(instr, Intrinsic):
        assert node.buffer is not None
        path = tuple([step.constant_index() for step in instr.deref().path()[1:]])
        return Lanes(builder.load(point_at(builder, node.buffer, None, path)), (lane,))
    assert isinstance(instr, Alu)
    if instr.op.family == DOT:
        half = len(operands) // 2
        vectors = builder.vec(operands[:half]), builder.vec(operands[half:])
        return Lanes(builder.alu(instr.op.name, vectors[0], vectors[1]), (0,))
    return Lanes(builder.apply(instr.op, operands), (0,))
