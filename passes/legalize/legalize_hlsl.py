"""Make legal for Vulkan what HLSL's front ends leave to the optimiser.

They keep resources and pointers to buffers in variables, pass buffers to functions, interpolate
copies of inputs, and compute texel offsets that must be constants. Each such use has an origin that
becomes plain once the code is in SSA form. So the uses are made to take values, the code is
simplified, and each value is traced to its origin; where that fails, more is inlined and unrolled.
Only exact rewrites are made, and a module that is legal is not touched.

Offsets, declarations and interlocks have other rules in other languages, so they are looked at only
if the module says that it is HLSL, or with `=always`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import Loop, enclosing_loop
from nirkit.ir.core.debug import HLSL
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import Call, Deref, Intrinsic
from nirkit.ir.core.resources import holds_resource
from nirkit.ir.core.shader import Function, Parameter, Shader
from nirkit.ir.core.types import Type, Word
from nirkit.ir.errors import NirError
from nirkit.ir.spirv.features import Features
from nirkit.passes.analysis.loops import function_loops
from nirkit.passes.context import Context
from nirkit.passes.control.inline import inline_only
from nirkit.passes.control.loop_unroll import unroll_if_possible
from nirkit.passes.interface.flatten_descriptor_arrays import has_dimensions
from nirkit.passes.legalize import _declarations, _interlocks, _interpolants, _offsets, _pointers
from nirkit.passes.legalize._resource_variables import keep_pointers_instead
from nirkit.passes.manager import run_pass, run_passes
from nirkit.passes.registry import shader_pass

_MOST_ROUNDS: Final = 24
_INTO_SSA: Final = """deref lower-global-vars-to-local lower-variable-initializers
    find-array-copies lower-vars-to-ssa copy-prop-vars copy-prop constant-folding remove-phis sccp
    dce dead-cf dead-write-vars remove-dead-variables""".split()
# These would hide matrix products from the passes that follow, so they run only at need.
_HARDER: Final = [*_INTO_SSA, "if", "cse", "algebraic"]
_NEVER_PASSED: Final = modes.UBO | modes.PUSH_CONST | modes.SHADER_IN | modes.SHADER_OUT

Obstacles = dict[Instr, str]  # each use that is still illegal, and what to tell the user


@shader_pass("legalize-hlsl", "Trace HLSL's resources, interpolants and offsets to their origins.")
def legalize_hlsl(shader: Shader, context: Context) -> bool:
    rules = _Rules(shader, context.argument == "always" or _is_hlsl(shader))
    illegal = {function for function in shader.functions if rules.is_broken_by(function)}
    if not illegal and not rules.is_broken_by_globals():
        return False
    steps = Context()  # of their own, since the IR between them is not for anyone else to run
    steps.exact = True
    run_pass(shader, "propagate-invariant", steps)
    if rules.is_hlsl and _declarations.forbidden(shader):
        illegal = set(shader.functions)  # a use may be dead only once it is inlined
    inline_only(shader, steps, _with_callers(shader, illegal | rules.misused))
    keep_pointers_instead(shader)
    for function in shader.functions:
        _interpolants.take_values(function)
    _simplify(shader, _INTO_SSA, steps)
    _remove_obstacles(shader, rules, steps)
    _simplify(shader, [*_INTO_SSA, "split-struct-vars", "undef"], steps)
    _pointers.refuse_leftovers(shader, rules.features)
    if rules.is_hlsl:
        _declarations.remove_forbidden(shader)
        run_pass(shader, "flatten-descriptor-arrays", steps)
        for entry in shader.entry_points:
            _interlocks.merge(entry.function)
    return True


def _is_hlsl(shader: Shader) -> bool:
    lines = [] if shader.environment is None else shader.environment.debug
    languages = [line.operands[0] for line in lines if line.name == "OpSource" and line.operands]
    if shader.debug is not None and shader.debug.is_of_hlsl():
        return True  # with -gVS, glslang writes no OpSource
    return any([isinstance(each, Word) and each.value == HLSL for each in languages])


class _Rules:
    """`misused` gathers the functions that are passed pointers to the wrong kind of memory."""

    def __init__(self, shader: Shader, is_hlsl: bool) -> None:
        self.shader = shader
        self.is_hlsl = is_hlsl
        self.features = Features(shader)
        self.misused: set[Function] = set()
        self._structs: dict[Type, bool] = {}

    def is_broken_by_globals(self) -> bool:
        variables = self.shader.variables
        if self.is_hlsl:
            if _declarations.forbidden(self.shader) or any([has_dimensions(e) for e in variables]):
                return True
        return any([self._is_misplaced(each.mode, each.type) for each in variables])

    def is_broken_by(self, function: Function) -> bool:
        broken = any([self._cannot_be_passed(each) for each in function.parameters])
        locks: list[Instr] = []
        for instr in function.instructions():
            if isinstance(instr, Deref):
                if instr.parent is None:
                    broken = broken or self._is_misplaced(instr.mode, instr.type)
                    broken = broken or _pointers.is_illegal_cast(instr, self.features)
            elif isinstance(instr, Call):
                if _has_foreign_argument(instr):
                    self.misused.add(instr.callee)
                    broken = True
            elif isinstance(instr, Intrinsic):
                broken = broken or _interpolants.is_of_copy(instr)
            elif _pointers.is_illegal_copy(instr, self.features):
                broken = True
            elif self.is_hlsl:
                broken = broken or _offsets.is_variable(instr)
                if _interlocks.is_interlock(instr):
                    locks.append(instr)
        return broken or _interlocks.are_scattered(function, locks)

    def _is_misplaced(self, mode: int, type: Type) -> bool:
        return mode & modes.TEMPORARY != 0 and holds_resource(type, self._structs)

    def _cannot_be_passed(self, parameter: Parameter) -> bool:
        mode = parameter.mode
        if parameter.type is not None and self._is_misplaced(mode, parameter.type):
            return True
        if mode == modes.SSBO:
            return not _pointers.may_be_value(mode, self.features)
        return mode & _NEVER_PASSED != 0 and not self.features.is_open


def _has_foreign_argument(call: Call) -> bool:
    for src, parameter in zip(call.srcs, call.callee.parameters, strict=True):
        argument = src.value
        if isinstance(argument, Deref) and parameter.mode and not parameter.by_value:
            if argument.mode != parameter.mode:
                if (argument.mode | parameter.mode) & ~modes.TEMPORARY:
                    return True
    return False


def _with_callers(shader: Shader, functions: set[Function]) -> set[Function]:
    callers: dict[Function, list[Function]] = {}
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Call):
                callers.setdefault(instr.callee, []).append(function)
    found, pending = set(functions), list(functions)
    while pending:
        for caller in callers.get(pending.pop(), []):
            if caller not in found:
                found.add(caller)
                pending.append(caller)
    return found


def _simplify(shader: Shader, passes: list[str], steps: Context) -> None:
    for function in shader.functions:
        function.invalidate()
    for _ in range(_MOST_ROUNDS):
        if not run_passes(shader, passes, steps):
            return


def _remove_obstacles(shader: Shader, rules: _Rules, steps: Context) -> None:
    """Each round inlines all that is left or unrolls a loop, so there is a last one."""
    has_tried_harder = False
    while True:
        obstacles = {function: _resolve(function, rules) for function in shader.functions}
        messages = [message for each in obstacles.values() for message in each.values()]
        if not messages:
            return
        if not has_tried_harder:
            has_tried_harder = True
            inline_only(shader, steps, set(shader.functions))
        elif not any([_unroll_for(f, each, steps) for f, each in obstacles.items() if each]):
            raise NirError(f"the module cannot be made legal for Vulkan: {messages[0]}")
        _simplify(shader, _HARDER, steps)


def _resolve(function: Function, rules: _Rules) -> Obstacles:
    obstacles = _pointers.resolve(function, rules.features) | _interpolants.resolve(function)
    if rules.is_hlsl:
        obstacles |= _offsets.resolve(function)
    function.invalidate()
    return obstacles


def _unroll_for(function: Function, obstacles: Obstacles, steps: Context) -> bool:
    """The loops that the values vary in. One that is read from memory may be set in any loop."""
    wanted: set[Loop] = set()
    seen = set(obstacles)
    pending = list(obstacles)
    while pending:
        instr = pending.pop()
        if isinstance(instr, Deref) and instr.mode & modes.TEMPORARY:
            wanted.update(function_loops(function))
        loop = enclosing_loop(instr.block) if isinstance(instr, Phi) else None
        while loop is not None and loop not in wanted:
            wanted.add(loop)
            loop = enclosing_loop(loop.before)
        srcs = _offsets.sources_that_matter(instr) if instr in obstacles else instr.srcs
        for src in srcs:
            if src.value not in seen:
                seen.add(src.value)
                pending.append(src.value)
    return unroll_if_possible(function, wanted, steps)
