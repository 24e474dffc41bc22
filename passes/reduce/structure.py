"""Steps that remove whole things: entry points, effects, control flow, variables."""

from __future__ import annotations

from functools import partial
from typing import Final

from nirkit.ir.core.constructs import Case, If, Loop, Switch
from nirkit.ir.core.flags import NO_FLAGS
from nirkit.ir.core.graph import Construct, Instr, Jump
from nirkit.ir.core.instructions import Deref, callees
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.edit.builder import at_end, before
from nirkit.ir.edit.control import add_edge, remove_cases, remove_construct, remove_edge
from nirkit.ir.ops.effects import can_remove
from nirkit.passes.context import Context
from nirkit.passes.control._cases import always_enter
from nirkit.passes.control._reshape import Reshaping, dissolve, dissolve_switch, straighten
from nirkit.passes.manager import run_passes
from nirkit.passes.reduce.step import Edit, all_instructions

# None of them rewrites arithmetic, so that a faulty rule still finds its pattern.
_PASSES: Final = (
    "inline",
    "lower-global-vars-to-local",
    "split-var-copies",
    "split-struct-vars",
    "split-array-vars",
    "lower-vars-to-ssa",
    "copy-prop",
    "remove-phis",
    "dead-cf",
    "cse",
    "shrink-vectors",
)


def simplifying_passes(shader: Shader) -> list[Edit]:
    """All of them at once, and then one at a time, since the fault may be in one."""
    choices = [list(_PASSES)] + [[name] for name in _PASSES]
    return [partial(run_passes, shader, names, Context()) for names in choices]


def entry_points(shader: Shader) -> list[Edit]:
    entries = shader.entry_points
    return [partial(entries.remove, entry) for entry in entries] if len(entries) > 1 else []


def functions(shader: Shader) -> list[Edit]:
    called = {callee for instr in all_instructions(shader) for callee in callees(instr)}
    needed = called | {entry.function for entry in shader.entry_points}
    return [partial(shader.functions.remove, f) for f in shader.functions if f not in needed]


def effects(shader: Shader) -> list[Edit]:
    found = [instr for instr in all_instructions(shader) if not can_remove(instr)]
    return [partial(_delete, instr) for instr in found if not isinstance(instr, Jump)]


def unused_instructions(shader: Shader) -> list[Edit]:
    """For a test that needs some dead code, so that it cannot all be swept away."""
    found = [instr for instr in all_instructions(shader) if instr.first_use is None]
    return [instr.remove for instr in found if can_remove(instr)]


def jumps(shader: Shader) -> list[Edit]:
    """Not a loop's `break`: a loop without one would only cost a time-out."""
    found = [instr for instr in all_instructions(shader) if isinstance(instr, Jump)]
    return [partial(_delete_jump, jump) for jump in found if not _leaves_loop(jump)]


def then_arms(shader: Shader) -> list[Edit]:
    return _keep_arms(shader, 0)


def else_arms(shader: Shader) -> list[Edit]:
    return _keep_arms(shader, 1)


def switches(shader: Shader) -> list[Edit]:
    """Each is replaced by its default. `cases` can make any case the default."""
    return [partial(_run_default, function, switch) for function, switch in _switches(shader)]


def cases(shader: Shader) -> list[Edit]:
    return [
        partial(_delete_case, switch, case)
        for _, switch in _switches(shader)
        for case in switch.cases
    ]


def loops(shader: Shader) -> list[Edit]:
    return [
        partial(_run_once, function, construct)
        for function in shader.functions
        for construct in _inner_first(function)
        if isinstance(construct, Loop)
    ]


def variables(shader: Shader) -> list[Edit]:
    used = {instr.variable for instr in all_instructions(shader) if isinstance(instr, Deref)}
    owners = [shader.variables] + [function.locals for function in shader.functions]
    return [
        partial(_delete_variable, shader, owner, variable)
        for owner in owners
        for variable in owner
        if variable not in used
    ]


def trimmings(shader: Shader) -> list[Edit]:
    """Source locations and flags, and what the module kept for going back to SPIR-V."""
    edits: list[Edit] = [partial(_forget_environment, shader)] if shader.environment else []
    flagged = [instr for instr in all_instructions(shader) if instr.flags is not NO_FLAGS]
    edits += [partial(_clear_flags, instr) for instr in flagged]
    return edits + [partial(shader.symbols.remove, symbol) for symbol in shader.symbols]


def _delete(instr: Instr) -> None:
    if instr.components:
        instr.replace_uses(before(instr).const(instr.bit_size, (0,) * instr.components))
    instr.remove()


def _delete_jump(jump: Jump) -> None:
    block = jump.block
    remove_edge(block)
    jump.remove()
    add_edge(block)


def _inner_first(function: Function) -> list[Construct]:
    """Later ones first too: an edit then deletes only constructs whose turn has passed."""
    return [block.next for block in reversed(function.blocks()) if block.next is not None]


def _keep_arms(shader: Shader, arm: int) -> list[Edit]:
    return [
        partial(remove_construct, construct, construct.bodies[arm])
        for function in shader.functions
        for construct in _inner_first(function)
        if isinstance(construct, If) and not _is_exit(construct, 1 - arm)
    ]


def _is_exit(construct: If, arm: int) -> bool:
    return _leaves_loop(construct.bodies[arm].last.jump)


def _leaves_loop(jump: Jump | None) -> bool:
    return jump is not None and jump.kind == "break" and isinstance(jump.target, Loop)


def _switches(shader: Shader) -> list[tuple[Function, Switch]]:
    return [
        (function, construct)
        for function in shader.functions
        for construct in _inner_first(function)
        if isinstance(construct, Switch)
    ]


def _run_default(function: Function, switch: Switch) -> None:
    edits = Reshaping(function)
    always_enter(switch, next(case for case in switch.cases if case.is_default), edits)
    dissolve_switch(switch, edits)
    edits.finish()


def _delete_case(switch: Switch, case: Case) -> None:
    """The last case becomes the default, if this one was. An only case stays."""
    if len(switch.cases) == 1:
        return
    position = switch.cases.index(case)
    previous = switch.cases[position - 1].last
    if position and previous.jump is None:
        remove_edge(previous)
        at_end(previous).jump("break", switch)
        add_edge(previous)
    remove_cases(switch, [case])
    switch.cases[-1].is_default |= case.is_default


def _run_once(function: Function, loop: Loop) -> None:
    edits = Reshaping(function)
    if straighten(loop, edits):
        dissolve(loop, edits)
    edits.finish()


def _delete_variable(shader: Shader, owner: list[Variable], variable: Variable) -> None:
    owner.remove(variable)
    for entry in shader.entry_points:
        entry.interface = [each for each in entry.interface if each is not variable]


def _forget_environment(shader: Shader) -> None:
    shader.environment = None


def _clear_flags(instr: Instr) -> None:
    instr.flags = NO_FLAGS
