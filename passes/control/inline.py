"""Replace calls by the bodies of the functions that they call, and remove unused functions.

A `DontInline` function stays, and so do the large ones where the cost model says that inlining
would blow the module up; unless the target sets the option `inline_all`. A callback of an opaque
instruction stays too, though ordinary calls of it are inlined.

Callees first lose their early returns. Sizes are then summed bottom-up, so that a result past the
limits is refused before it starts; the copying goes top-down, so its time is linear in its output.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import Loop
from nirkit.ir.core.flags import STRICT
from nirkit.ir.core.graph import Body, Instr, Jump
from nirkit.ir.core.instructions import DEREF_CAST, Alu, Call, Deref, Intrinsic, callees
from nirkit.ir.core.op_info import ENDS
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.edit.builder import at_end, at_start
from nirkit.ir.edit.clone import Cloner
from nirkit.ir.edit.control import constructs, splice
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS, MAX_NESTING
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import LOAD_PARAM
from nirkit.passes.analysis.cost import affordable_callees, shrinking_callees
from nirkit.passes.context import Context
from nirkit.passes.control._inlined_debug import mark_inlined
from nirkit.passes.control._reshape import Reshaping, remove_returns, straighten, too_deep
from nirkit.passes.registry import shader_pass


@shader_pass("inline", "Inline calls, and remove the functions that nothing calls.")
def inline(shader: Shader, context: Context) -> bool:
    return _inline(shader, context, None)


def inline_only(shader: Shader, context: Context, chosen: set[Function]) -> bool:
    """Inline the calls of just these, whatever their hints and their cost."""
    return _inline(shader, context, chosen)


def inline_into_entries(shader: Shader, context: Context, chosen: set[Function]) -> bool:
    """Inline these and all that lead to them, so that their code ends up in the entry points."""
    chosen = set(chosen)
    for function, calls in _callees_first(shader.functions)[0].items():
        if any([call.callee in chosen for call in calls]):
            chosen.add(function)
    return _inline(shader, context, chosen)


def _inline(shader: Shader, context: Context, chosen: set[Function] | None) -> bool:
    if len(shader.functions) < 2:
        return False
    entries = [entry.function for entry in shader.entry_points] or shader.functions
    used, callbacks = _callees_first(entries)
    inlined = {call.callee for calls in used.values() for call in calls if call.callee.defined}
    if chosen is not None:
        inlined &= chosen
    elif "inline_all" not in context.options:
        wanted = {function for function in inlined if "DontInline" not in function.hints}
        required = {function for function in wanted if _lacks_signature(function)}
        choose = shrinking_callees if context.for_size else affordable_callees
        inlined = choose(used, wanted, required, callbacks)
    outlines: dict[Function, _Outline] = {}
    for function in used:
        if function in inlined:
            remove_returns(function)
        outlines[function] = _outline(function, outlines, inlined)
    staying = (set(used) - inlined) | set(entries) | callbacks
    kept = [function for function in shader.functions if function in staying]
    if not inlined and len(kept) == len(shader.functions):
        return False
    if sum([outlines[function].size for function in kept]) > MAX_INSTRUCTIONS:
        raise NirError(
            f"inlining would make more than the limit of {MAX_INSTRUCTIONS:,} instructions"
        )
    for function in kept:
        if outlines[function].height > MAX_NESTING:
            raise too_deep(function, "inlining")
    for function in reversed(list(used)):  # callers first, while their callees are as outlined
        if function in staying:
            _Inliner(function, outlines, context).run()
    shader.functions = kept
    return True


class _Outline:
    """What a function will be like once its calls are inlined."""

    def __init__(self) -> None:
        self.size = 0
        self.height = 0
        self.may_end = False  # it may end the invocation
        self.calls: list[Call] = []  # those to inline
        self.looped: set[Call] = set()  # those of them that are in a loop
        self.parameters: list[Intrinsic] = []
        self.blocked: list[Loop] = []  # whose continue bodies would end the invocation


def _lacks_signature(function: Function) -> bool:
    """Mesa's dumps give no types to parameters, and no target can write such a function."""
    return any([parameter.type is None for parameter in function.parameters])


def _callees_first(roots: list[Function]) -> tuple[dict[Function, list[Call]], set[Function]]:
    """The functions that the roots reach, with their calls; and the callbacks among them."""
    callbacks: set[Function] = set()
    seen: dict[Function, list[Call]] = {}
    ordered: dict[Function, list[Call]] = {}
    pending = [(root, False) for root in roots]
    while pending:
        function, callees_done = pending.pop()
        if callees_done:
            ordered[function] = seen[function]
        elif function not in seen:
            seen[function] = []
            pending.append((function, True))
            for instr in function.instructions():
                for callee in callees(instr):
                    pending.append((callee, False))
                    if isinstance(instr, Call):
                        seen[function].append(instr)
                    else:
                        callbacks.add(callee)
    return ordered, callbacks


def _outline(
    function: Function, outlines: dict[Function, _Outline], inlined: set[Function]
) -> _Outline:
    """SPIR-V lets a continue body call a function that ends the invocation, but not do so itself.

    Such a body is merged into its loop first.
    """
    outline = _Outline()
    outline.size = len(function.locals)  # they are copied too
    outline.may_end = _survey(function.body, 0, False, outline, outlines, inlined)
    if not outline.blocked:
        return outline
    edits = Reshaping(function)
    for loop in outline.blocked:
        if not straighten(loop, edits):
            raise too_deep(function, "inlining")
    edits.finish()
    return _outline(function, outlines, inlined)


def _survey(
    body: Body,
    depth: int,
    looped: bool,
    outline: _Outline,
    outlines: dict[Function, _Outline],
    inlined: set[Function],
) -> bool:
    """Add a body to the outline, and say whether it may end the invocation."""
    may_end = False
    outline.height = max(outline.height, depth)
    nested = constructs(body)
    for block in [body.first] + [construct.after for construct in nested]:
        for instr in block.instructions():
            outline.size += 1
            if isinstance(instr, Call) and instr.callee in inlined:
                callee = outlines[instr.callee]
                outline.size = min(outline.size + callee.size, MAX_INSTRUCTIONS + 1)
                outline.height = max(outline.height, depth + callee.height)
                outline.calls.append(instr)
                if looped:
                    outline.looped.add(instr)
                may_end = may_end or callee.may_end
            elif isinstance(instr, Intrinsic):
                if instr.info is LOAD_PARAM:
                    outline.parameters.append(instr)
                may_end = may_end or instr.info.traits & ENDS != 0
            elif isinstance(instr, Jump):
                may_end = may_end or instr.kind in ("halt", "unreachable")
    for construct in nested:
        outline.size += 1
        for inner in construct.bodies:
            calls_before = len(outline.calls)
            in_loop = looped or isinstance(construct, Loop)
            if _survey(inner, depth + 1, in_loop, outline, outlines, inlined):
                may_end = True
                has_calls = len(outline.calls) > calls_before
                if has_calls and isinstance(construct, Loop) and inner is not construct.body:
                    outline.blocked.append(construct)
    return may_end


class _Inliner:
    def __init__(
        self, caller: Function, outlines: dict[Function, _Outline], context: Context
    ) -> None:
        self.caller = caller
        self.outlines = outlines
        self.context = context
        self.pristine: dict[Variable, Variable] = {}
        outline = outlines[caller]
        self.pending = [(call, call in outline.looped) for call in reversed(outline.calls)]

    def run(self) -> None:
        while self.pending:
            call, looped = self.pending.pop()
            if not call.removed:  # as it is after a callee that never returns
                self._inline(call, looped)
                self.context.count("calls inlined")
        self.caller.invalidate()

    def _inline(self, call: Call, looped: bool) -> None:
        callee = call.callee
        outline = self.outlines[callee]
        cloner = Cloner()
        locals = cloner.clone_variables(callee.locals)
        self.caller.locals += locals
        body = cloner.clone_body(callee.body)
        for load in outline.parameters:
            _pass_argument(cloner.values[load], call.srcs[load[PARAM_IDX]].value)
        mark_inlined(self.caller, call, body, locals)
        if looped:
            for local in callee.locals:
                if local.initializer is not None:
                    self._reinitialise(local, cloner.variables[local], body)
        if call.flags.bits & STRICT:
            for instr in body.instructions():
                if isinstance(instr, (Alu, Call)):
                    instr.flags = instr.flags.with_bits(call.flags.bits & STRICT)
        for inner in reversed(outline.calls):
            copied = cloner.values[inner]
            assert isinstance(copied, Call)
            self.pending.append((copied, looped or inner in outline.looped))
        if call.components:
            _pass_result(body, call)
        splice(body, call.block, call)
        if not call.removed:
            call.remove()

    def _reinitialise(self, local: Variable, twin: Variable, body: Body) -> None:
        """An initialiser applies once, so a repeated call copies from a variable with it."""
        pristine = self.pristine.get(local)
        if pristine is None:
            pristine = self.pristine[local] = local.copy()
            self.caller.locals.append(pristine)
        twin.initializer = None
        builder = at_start(body.first)
        builder.copy(builder.deref_var(twin), builder.deref_var(pristine))


def _pass_argument(load: Instr, argument: Instr) -> None:
    """Where the callee casts a pointer to the type that it has, the cast goes too."""
    if isinstance(argument, Deref):
        for use in load.uses():
            cast = use.user
            if isinstance(cast, Deref) and cast.kind == DEREF_CAST and cast.type is argument.type:
                if cast.mode != argument.mode:
                    _set_mode(cast, argument.mode)
                cast.replace_with(argument)
    load.replace_with(argument)


def _pass_result(body: Body, call: Call) -> None:
    """`body` ends in its one return, or else gives no defined value."""
    jump = body.last.jump
    if jump is None:
        call.replace_uses(at_end(body.last).undef(call.bit_size, call.components))
    elif jump.kind == "return":
        value = jump.srcs[0].value
        jump.remove()
        call.replace_uses(value)


def _set_mode(root: Deref, mode: int) -> None:
    pending = [root]
    while pending:
        deref = pending.pop()
        deref.mode = mode
        for use in deref.uses():
            if isinstance(use.user, Deref) and use.user.kind != DEREF_CAST:
                pending.append(use.user)
