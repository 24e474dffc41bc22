"""The checks that span instructions: the tree, use lists, phis, dominance and calls."""

from __future__ import annotations

from nirkit.ir.core.constructs import Choice, Loop, Switch
from nirkit.ir.core.graph import Block, Body, Instr, Jump, Phi, Src
from nirkit.ir.core.instructions import Call, Deref, Opaque, callees
from nirkit.ir.core.modes import FUNCTION_TEMP
from nirkit.ir.core.shader import CFG, DOMINANCE, Function, Shader, Variable
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS, MAX_NESTING
from nirkit.ir.validate.fault import describe, expect_shape, fault
from nirkit.ir.validate.operands import check_operands


def validate_shader(shader: Shader) -> None:
    variables = set(shader.variables)
    calls: dict[Function, list[tuple[Instr, Function]]] = {}
    size = 0
    for function in shader.functions:
        checker = _FunctionChecker(function, variables)
        checker.run()
        calls[function] = checker.calls
        size += len(checker.order)
    if size > MAX_INSTRUCTIONS:
        raise NirError(f"the shader has more than {MAX_INSTRUCTIONS:,} instructions")
    for variable in shader.variables:
        if variable.mode == FUNCTION_TEMP:
            raise NirError(f"'{variable.name}' is a function_temp outside any function")
    for entry in shader.entry_points:
        if entry.function not in calls or not entry.function.defined:
            raise NirError(f"the entry point '{entry.name}' has no impl")
        if entry.function.parameters:
            raise NirError(f"the entry point '{entry.name}' has parameters")
        if entry.function.result is not None:
            raise NirError(f"the entry point '{entry.name}' has a result")
        for variable in entry.interface:
            if variable not in variables:
                raise NirError(f"the entry point '{entry.name}' lists an undeclared variable")
    _check_calls(calls)


def _check_calls(calls: dict[Function, list[tuple[Instr, Function]]]) -> None:
    """A depth-first search that uses up `calls`."""
    for root in calls:
        path, on_path = [root], {root}
        while path:
            if not calls[path[-1]]:
                on_path.remove(path.pop())
                continue
            call, callee = calls[path[-1]].pop()
            if callee not in calls:
                raise fault(call, f"'{callee.name}' is not a function of this shader")
            if callee in on_path:
                raise fault(call, f"'{callee.name}' calls itself; shaders cannot recurse")
            path.append(callee)
            on_path.add(callee)


def _check_result(function: Function) -> None:
    if function.returns_aggregate:
        slot = function.parameters[0] if function.parameters else None
        if slot is None or slot.type is not function.result or slot.mode != FUNCTION_TEMP:
            wanted = "a function_temp pointer to its result"
            raise NirError(f"the first parameter of '{function.name}' must be {wanted}")


def _check_by_value(function: Function) -> None:
    for position, parameter in enumerate(function.parameters):
        type = parameter.type
        is_aggregate = type is not None and not type.components and parameter.mode == FUNCTION_TEMP
        is_result = position == 0 and function.returns_aggregate
        if parameter.by_value and (is_result or not is_aggregate):
            what = f"parameter {position + 1} of '{function.name}'"
            raise NirError(f"{what} is by_value, so must be a function_temp aggregate")


def _check_cases(switch: Switch) -> None:
    branch, selector = switch.branch, switch.selector.value
    if selector.components != 1 or selector.bit_size == 1 or isinstance(selector, Deref):
        raise fault(branch, "the selector of a switch must be one integer")
    if sum([case.is_default for case in switch.cases]) != 1:
        raise fault(branch, "a switch needs exactly one default")
    seen: set[int] = set()
    for case in switch.cases:
        if not case.literals and not case.is_default:
            raise fault(branch, "a case needs a literal")
        for literal in case.literals:
            if literal < 0 or literal >> selector.bit_size:
                raise fault(branch, f"case {literal} does not fit in {selector.bit_size} bits")
            if literal in seen:
                raise fault(branch, f"this switch lists {literal} twice")
            seen.add(literal)


class _FunctionChecker:
    def __init__(self, function: Function, shared: set[Variable]) -> None:
        self.function = function
        self.shared = shared
        self.locals = set(function.locals)
        self.order: dict[Instr, int] = {}
        self.calls: list[tuple[Instr, Function]] = []

    def run(self) -> None:
        _check_result(self.function)
        _check_by_value(self.function)
        self._check_body(self.function.body, 0, None, None)
        self._recompute_analyses()
        sources = uses = 0
        for instr, position in self.order.items():
            for src in instr.srcs:
                self._check_source(instr, src, position)
            sources += len(instr.srcs)
            uses += self._count_uses(instr)
            if isinstance(instr, Phi):
                self._check_phi(instr)
            elif isinstance(instr, (Call, Opaque)):
                self.calls += [(instr, callee) for callee in callees(instr)]
            elif isinstance(instr, Deref) and instr.variable is not None:
                variable = instr.variable
                if variable not in self.locals and variable not in self.shared:
                    raise fault(instr, f"'{variable.name}' is not declared here")
            check_operands(instr, self.function)
        if sources != uses:
            raise NirError(f"the use lists of '{self.function.name}' do not match its sources")

    def _check_body(
        self, body: Body, depth: int, looped: Body | None, switch: Switch | None
    ) -> None:
        """It is within the body `looped` of its innermost loop, and any `switch` inside that."""
        block = body.first
        linked = block.prev is None
        while linked and block.parent is body:
            self._check_block(block)
            if block.jump is not None:
                self._check_jump(block.jump, looped, switch)
            construct = block.next
            if construct is None:
                if block is body.last:
                    return
                break
            if isinstance(construct, Choice):
                branch = construct.branch
                self.order[branch] = len(self.order)
                linked = branch.block is block and len(branch.srcs) == 1
            if isinstance(construct, Switch):
                _check_cases(construct)
            if depth >= MAX_NESTING:
                raise NirError(f"control flow is nested more than {MAX_NESTING:,} deep")
            for inner in construct.bodies:
                linked = linked and inner.owner is construct
                if isinstance(construct, Loop):
                    self._check_body(inner, depth + 1, inner, None)
                else:
                    nearest = construct if isinstance(construct, Switch) else switch
                    self._check_body(inner, depth + 1, looped, nearest)
            linked = linked and construct.before is block and construct.after.prev is construct
            block = construct.after
        raise NirError(f"the control flow of '{self.function.name}' is linked wrongly")

    def _check_jump(self, jump: Jump, looped: Body | None, switch: Switch | None) -> None:
        kind, result = jump.kind, self.function.result
        if kind == "return" and result is not None and result.components:
            if len(jump.srcs) != 1:
                raise fault(jump, f"'{self.function.name}' must return a {result.name}")
            value = jump.srcs[0].value
            if isinstance(value, Deref) and value.bit_size != 64:
                raise fault(jump, "a deref cannot be returned")
            expect_shape(jump, value, result.bit_size, result.components, "the result")
        elif jump.srcs:
            raise fault(jump, f"'{kind}' takes no value in '{self.function.name}'")
        loop = None if looped is None else looped.owner
        if kind not in ("break", "continue"):
            if jump.target is not None:
                raise fault(jump, f"'{kind}' cannot name a construct")
        elif kind == "break" and switch is not None and jump.target is switch:
            return
        elif loop is None:
            raise fault(jump, f"'{kind}' outside a loop")
        elif jump.target is not loop:
            raise fault(jump, f"'{kind}' names a construct that it cannot leave from here")
        elif kind == "continue" and looped is not loop.bodies[0]:
            raise fault(jump, "'continue' in a continue body")

    def _check_block(self, block: Block) -> None:
        previous: Instr | None = None
        instr = block.first
        while instr is not None:
            if instr.block is not block or instr.prev is not previous or instr in self.order:
                raise fault(instr, f"{describe(instr)} is linked into its block wrongly")
            if isinstance(instr, Phi):
                if previous is not None and not isinstance(previous, Phi):
                    raise fault(instr, "a phi must come before the other instructions of its block")
            elif isinstance(instr, Jump):
                if instr.next is not None or block.next is not None:
                    raise fault(instr, f"nothing may follow '{instr.kind}' in the same braces")
            self.order[instr] = len(self.order)
            previous, instr = instr, instr.next
        if block.last is not previous:
            raise NirError(f"a block of '{self.function.name}' does not know its last instruction")

    def _recompute_analyses(self) -> None:
        function = self.function
        claimed = function.analyses
        blocks = function.blocks() if claimed else []
        cached = [(block.index, block.preds, block.idom) for block in blocks]
        function.invalidate()
        require_dominance(function)
        for block, (index, preds, idom) in zip(blocks, cached, strict=True):
            stale_cfg = claimed & CFG and (index != block.index or preds != block.preds)
            if stale_cfg or (claimed & DOMINANCE and idom is not block.idom):
                raise NirError(f"the cached control-flow analyses of '{function.name}' are stale")

    def _check_source(self, instr: Instr, src: Src, position: int) -> None:
        value = src.value
        defined_at = self.order.get(value, -1)
        if defined_at < 0 or src.user is not instr:
            raise fault(instr, f"{describe(value)} is not defined in '{self.function.name}'")
        if value.components == 0:
            raise fault(instr, f"{describe(value)} has no value")
        block = src.block
        if src.pred is None and defined_at >= position:
            raise fault(instr, f"{describe(value)} is used before it is defined")
        is_dead_edge = src.pred is not None and not block.reachable
        if value.block is not block and not is_dead_edge and not dominates(value.block, block):
            raise fault(instr, f"{describe(value)} is not defined on every path to this use")

    def _count_uses(self, value: Instr) -> int:
        count = 0
        previous: Src | None = None
        use = value.first_use
        while use is not None:
            if use.value is not value or use.prev_use is not previous or use.user not in self.order:
                raise fault(value, f"the use list of {describe(value)} is wrong")
            count += 1
            previous, use = use, use.next_use
        return count

    def _check_phi(self, phi: Phi) -> None:
        preds = phi.block.preds
        if len(phi.srcs) != len(preds) or {src.pred for src in phi.srcs} != set(preds):
            wanted = f"one source from each of its block's {len(preds)} predecessors"
            raise fault(phi, f"a phi needs exactly {wanted}")
        for src in phi.srcs:
            if isinstance(src.value, Deref) and src.value.bit_size != 64:
                raise fault(phi, "a deref cannot enter a phi")
            expect_shape(phi, src.value, phi.bit_size, phi.components, "each source of this phi")
