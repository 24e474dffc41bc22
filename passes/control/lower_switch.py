"""Replace each switch by ifs, since Mesa's NIR has no switch.

The cases become a row of ifs inside one case, and the breaks are then taken out of that. This gives
a chain of `else if`, with a flag only where a case is left from its middle or the chain grows too
deep. No code is duplicated, and no loop is added, so jumps to a loop further out stay as they are.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import Case, Switch
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import Builder, at_end
from nirkit.ir.edit.control import move_body
from nirkit.passes.context import Context
from nirkit.passes.control._cases import merge_cases
from nirkit.passes.control._reshape import Reshaping, dissolve_switch, too_deep
from nirkit.passes.registry import function_pass


@function_pass("lower-switch", "Replace each switch by ifs.")
def lower_switch(function: Function, context: Context) -> bool:
    edits = Reshaping(function)
    inner_first = [block.prev for block in function.blocks() if isinstance(block.prev, Switch)]
    for switch in inner_first:
        if not switch.branch.srcs:
            continue  # lowering an earlier one showed that this is never reached, and deleted it
        merge_cases(switch)
        edits.demote(switch.after)
        for case in switch.cases:
            edits.demote(case.first)
        _make_one_case(switch)
        if dissolve_switch(switch, edits) is None:
            raise too_deep(function, "lowering a switch")
    return edits.finish()


def _make_one_case(switch: Switch) -> None:
    """The default's chain goes last: whoever gets that far is one of its own."""
    if switch.cases[-1].last.jump is None:
        at_end(switch.cases[-1].last).jump("break", switch)
    chains = sorted(switch.chains(), key=lambda chain: any([case.is_default for case in chain]))
    whole, selector = Case(switch, [], True), switch.selector.value
    switch.set_cases([whole])
    for chain in chains:
        test: Instr | None = None
        for position, case in enumerate(chain):
            builder = at_end(whole.last)
            if case is not chains[-1][-1]:
                if case.is_default:
                    later = [literal for each in chain[position + 1 :] for literal in each.literals]
                    test = builder.alu("inot", _is_one_of(builder, selector, later, None))
                else:
                    test = _is_one_of(builder, selector, case.literals, test)
                construct = builder.begin_if(test)
                construct.hints = list(switch.hints)
                construct.branch.flags = switch.branch.flags
            move_body(case, builder.block, None)


def _is_one_of(builder: Builder, selector: Instr, literals: list[int], test: Instr | None) -> Instr:
    """Or else `test` holds, if there is one."""
    for literal in literals:
        equal = builder.alu("ieq", selector, builder.integer(literal, selector.bit_size))
        test = equal if test is None else builder.alu("ior", test, equal)
    assert test is not None
    return test
