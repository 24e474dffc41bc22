"""Give a counted loop the one shape that GLSL ES 1.00 allows: `for (int i = a; i < b; i += c)`.

A cross-compiler prints a loop's continue construct, with the copies for its phis, in the header of
the `for`. So the counter's step moves there by itself, and all else that the loop carries goes back
into variables, which costs a driver nothing. Only a module that WebGL 1 might run is touched.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import If, Loop
from nirkit.ir.core.flags import AUTHOR_TYPE, RELAXED
from nirkit.ir.core.graph import Block, Body, Instr, Phi
from nirkit.ir.core.instructions import Alu, Const, Undef
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.edit.builder import at_end, at_start
from nirkit.ir.edit.control import loops_within
from nirkit.ir.edit.records import repeat_records
from nirkit.ir.spirv.features import Features
from nirkit.passes.analysis.numeric_types import Inference, vector_of
from nirkit.passes.analysis.spirv_exits import only_breaks
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_STEPS: Final = ("iadd", "isub", "fadd", "fsub")


@function_pass("legalize-counted-loops", "Shape counted loops as GLSL ES 1.00 needs them.")
def legalize_counted_loops(function: Function, context: Context) -> bool:
    features = Features(function.shader)
    if not features.may_reach_webgl:
        return False
    inference, progress = Inference(function, features), False
    for loop in loops_within(function.body):
        counted = _recognize(loop)
        if counted is not None and not counted.is_in_shape() and counted.can_be_shaped():
            counted.shape(function, inference)
            progress = True
    return progress


def _recognize(loop: Loop) -> _CountedLoop | None:
    """A loop that begins by comparing a counter with a constant, and does nothing before that."""
    header, test = loop.body.first, loop.body.first.next
    work = _work_in(header)
    if not isinstance(test, If) or test.hints or work != [test.condition.value]:
        return None
    varying = [src.value for src in work[0].srcs if not isinstance(src.value, Const)]
    exits = [arm for arm in test.bodies if only_breaks(arm)]
    counter = varying[0] if len(varying) == 1 and len(exits) == 1 else None
    if not isinstance(counter, Phi) or counter.block is not header or len(counter.srcs) != 2:
        return None
    is_first = counter.srcs[0].pred is loop.before
    start, step = counter.srcs[int(not is_first)].value, counter.srcs[int(is_first)].value
    if not isinstance(start, Const) or not isinstance(step, Alu) or step.op.name not in _STEPS:
        return None
    amounts = [src.value for src in step.srcs if src.value is not counter]
    if counter.components > 1 or len(amounts) != 1 or not isinstance(amounts[0], Const):
        return None
    return _CountedLoop(loop, counter, step, exits[0], test.bodies[test.bodies[0] is exits[0]])


def _work_in(block: Block) -> list[Instr]:
    return [each for each in block.instructions() if not isinstance(each, (Phi, Const, Undef))]


class _CountedLoop:
    """The loop's first test takes the arm `leaving` once it has counted enough, else `staying`."""

    def __init__(self, loop: Loop, counter: Phi, step: Alu, leaving: Body, staying: Body) -> None:
        self.loop = loop
        self.counter = counter
        self.step = step
        self.leaving = leaving.first
        self.staying = staying.first
        self.carried = [phi for phi in loop.body.first.phis() if phi is not counter]
        self.results = loop.after.phis()
        self.inside = {block for body in loop.bodies for block in body.blocks()}

    def is_in_shape(self) -> bool:
        return self.loop.continue_body is not None and not self.carried and not self.results

    def can_be_shaped(self) -> bool:
        continuing = self.loop.continue_body
        if continuing is not None:
            if continuing.first is not continuing.last or not self.step.has_one_use():
                return False
            if _work_in(continuing.first) != [self.step]:
                return False
        for result in self.results:
            value = _incoming(result, self.leaving)
            if value in self.carried:  # the two are to share a variable
                if sum([self._is_outside(use.block) for use in value.uses()]) > 1:
                    return False
            elif value.block in self.inside and not isinstance(value, (Const, Undef)):
                return False
        return True

    def shape(self, function: Function, inference: Inference) -> None:
        variables = {phi: _local_like(phi, function, inference) for phi in self.carried}
        for result in self.results:
            value = _incoming(result, self.leaving)
            if isinstance(value, Phi) and value in variables:
                variable = variables[value]
                if (result.flags.bits ^ value.flags.bits) & (RELAXED | AUTHOR_TYPE):
                    variable.precision = ""
            else:
                variable = _local_like(result, function, inference)
                _store(self.loop.before, variable, value)
            for src in result.srcs:
                if src.block is not self.leaving and src.value is not value:
                    _store(src.block, variable, src.value)
            result.replace_with(_load(self.loop.after, variable))
        self._store_carried_values(variables)
        for phi, variable in variables.items():
            self._load_at_uses(phi, variable)
        if self.loop.continue_body is None:
            self._move_step()

    def _is_outside(self, block: Block) -> bool:
        return block is self.leaving or block not in self.inside

    def _store_carried_values(self, variables: dict[Phi, Variable]) -> None:
        """Before the loop, and wherever its body goes round: never in the continue body."""
        continuing = self.loop.continue_body
        joining = None if continuing is None else continuing.first
        rounds = [] if joining is None else self._blocks_that_continue()
        for phi, variable in variables.items():
            for src in phi.srcs:
                value = src.value
                if src.block is not joining:
                    edges = [(src.block, value)]
                elif isinstance(value, Phi) and value.block is joining:
                    edges = [(each.block, each.value) for each in value.srcs]
                else:
                    edges = [(block, value) for block in rounds]
                for block, stored in edges:
                    if stored is not phi:
                        _store(block, variable, stored)
            phi.clear_srcs()
        for phi in [] if joining is None else joining.phis():
            phi.remove()

    def _blocks_that_continue(self) -> list[Block]:
        body = self.loop.body
        found = [body.last] if body.last.jump is None else []
        for block in body.blocks():
            jump = block.jump
            if jump is not None and jump.kind == "continue" and jump.target is self.loop:
                found.append(block)
        return found

    def _load_at_uses(self, phi: Phi, variable: Variable) -> None:
        """A load in the header would be a statement before the test."""
        loads: dict[Block, Instr] = {}
        for use in phi.uses():
            block = self.loop.after if self._is_outside(use.block) else self.staying
            if block not in loads:
                loads[block] = _load(block, variable)
            use.set(loads[block])
        if self.staying in loads:
            repeat_records(phi, loads[self.staying])
        phi.remove()

    def _move_step(self) -> None:
        step, builder = self.step, at_end(self.loop.add_continue_body().first)
        builder.flags = step.flags
        moved = builder.apply(step.op, list(step.srcs))
        start = _incoming(self.counter, self.loop.before)
        self.counter.clear_srcs()
        self.counter.add_incoming(self.loop.before, start)
        self.counter.add_incoming(moved.block, moved)
        if step.first_use is None:
            step.remove()


def _incoming(phi: Phi, pred: Block) -> Instr:
    src = phi.incoming(pred)
    assert src is not None
    return src.value


def _local_like(phi: Phi, function: Function, inference: Inference) -> Variable:
    kind = inference.flexible_kind(phi)
    variable = function.add_local(phi.name, vector_of(kind, phi.components))
    if phi.flags.bits & RELAXED and phi.flags.author_type:
        variable.precision = "mediump"
    return variable


def _store(block: Block, variable: Variable, value: Instr) -> None:
    if not isinstance(value, Undef):
        builder = at_end(block)
        if isinstance(value, Const):  # which may stand anywhere
            value = builder.const(value.bit_size, value.values)
        builder.store(builder.deref_var(variable), value)


def _load(block: Block, variable: Variable) -> Instr:
    builder = at_start(block)
    load = builder.load(builder.deref_var(variable))
    if variable.relaxed:
        load.flags = load.flags.with_bits(RELAXED)
    return load
