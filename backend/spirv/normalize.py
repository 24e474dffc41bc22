"""Bring a shader, in place, into the part of the IR that maps onto SPIR-V."""

from __future__ import annotations

from nirkit.backend.spirv.expansions import expand, is_native
from nirkit.backend.spirv.widening import widen_stored_values
from nirkit.backend.spirv.words import (
    is_storage_capability,
)
from nirkit.ir.core.graph import Body, If, Instr, Jump, Loop, Phi, enclosing_loop
from nirkit.ir.core.instructions import DEREF_WILDCARD, Alu, Deref, Intrinsic, Opaque, Tex
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.core.types import Struct, without_arrays
from nirkit.ir.edit.builder import Builder, at_end, at_start, before, lane, whole
from nirkit.ir.edit.dominance import require_cfg
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass


def normalize(shader: Shader) -> None:
    context = Context()
    entries = [entry.function for entry in shader.entry_points]
    if any(_halts(function) for function in shader.functions if function not in entries):
        run_pass(shader, "inline", context, True)
    if _declares_precise(shader):  # SPIR-V says it of instructions only
        run_pass(shader, "propagate-invariant", context, True)
    if shader.info.get(vocabulary.WHOLE_PRODUCTS) != "true":
        run_pass(shader, "form-matrix-products", context)
    capabilities = [] if shader.environment is None else shader.environment.capabilities
    stores_small_types = any(is_storage_capability(name) for name in capabilities)
    for function in shader.functions:
        if stores_small_types:
            widen_stored_values(function, capabilities)
        _normalize_instructions(function, shader.environment is not None)
    if any(_has_awkward_continue(function) for function in shader.functions):
        run_pass(shader, "lower-continue-constructs", context, True)


def is_terminator(instr: Instr | None) -> bool:
    """Whether its SPIR-V instruction ends the block and the invocation."""
    if isinstance(instr, Intrinsic):
        return instr.info.name in ("terminate", "discard")
    if isinstance(instr, Opaque):
        info = grammar.instruction_named(instr.op)
        return info is not None and info.opcode in vocabulary.OPAQUE_TERMINATORS
    return False


def terminates_if(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.info.name in ("terminate_if", "discard_if")


def _declares_precise(shader: Shader) -> bool:
    variables = shader.variables + [
        each for function in shader.functions for each in function.locals
    ]
    for variable in variables:
        inner = without_arrays(variable.type)
        if variable.precise or (
            isinstance(inner, Struct) and any(each.precise for each in inner.members)
        ):
            return True
    return False


def _halts(function: Function) -> bool:
    """Whether it ends the invocation quietly, which only an entry point can."""
    for block in function.blocks():
        jump = block.jump
        if jump is not None and jump.kind == "halt":
            if not any(is_terminator(instr) for instr in block.instructions()):
                return True
    return False


def _normalize_instructions(function: Function, imported: bool) -> None:
    for instr in function.instructions():
        if isinstance(instr, Alu):
            if not is_native(instr, imported):
                expand(instr)
        elif isinstance(instr, Phi):
            if instr.components > 4:
                _split_phi(instr)
        elif isinstance(instr, Tex):
            if instr.op == "tex" and not imported and function.shader.stage != "fragment":
                instr.op = "txl"  # with no derivatives, NIR samples the first level
                instr.add_role("lod", before(instr).real(0.0))
        elif isinstance(instr, Intrinsic) and instr.info is COPY_DEREF:
            _expand_wildcards(instr)


def _split_phi(phi: Phi) -> None:
    scalars: list[Phi] = []
    for index in range(phi.components):
        scalar = Phi(phi.bit_size, 1)
        scalar.flags = phi.flags
        for src in phi.srcs:
            scalar.add_incoming(src.block, at_end(src.block).mov(lane(src.value, index)))
        phi.block.insert(scalar, phi)
        scalars.append(scalar)
    phi.replace_with(at_start(phi.block).vec([whole(scalar) for scalar in scalars]))


def _expand_wildcards(copy: Intrinsic) -> None:
    count = 1
    wildcards = [step for step in copy.deref().path() if step.kind == DEREF_WILDCARD]
    for step in wildcards:
        count *= step.parent.type.length if step.parent is not None else 0
    if not wildcards:
        return
    if not 0 < count <= MAX_INSTRUCTIONS // 8:
        raise NirError("SPIR-V cannot copy through a wildcard of this length", line=copy.line)
    builder = before(copy)
    for number in range(count):
        target, source = [_element(builder, copy.deref(side), number) for side in (0, 1)]
        builder.copy(target, source, copy.access).indices = copy.indices
    copy.remove()


def _element(builder: Builder, deref: Deref, number: int) -> Deref:
    """The path with its wildcards replaced by the digits of `number`."""
    path = deref.path()
    found = path[0]
    for step in path[1:]:
        if step.kind == DEREF_WILDCARD:
            number, index = divmod(number, found.type.length)
            found = builder.deref_array(found, index)
        else:
            found = builder.follow(found, [step])
    return found


def _has_awkward_continue(function: Function) -> bool:
    """SPIR-V's continue construct has one way out, at its end."""
    for block in function.blocks():
        loop = block.next
        if isinstance(loop, Loop) and loop.continue_body is not None:
            require_cfg(function)
            if not _is_plain(loop, loop.continue_body):
                return True
    return False


def _is_plain(loop: Loop, continuing: Body) -> bool:
    allowed = closing_test(continuing)
    for block in continuing.blocks():
        if not block.reachable:
            return not continuing.first.reachable
        for instr in block.instructions():
            if isinstance(instr, Jump) and (allowed is None or block.parent.owner is not allowed):
                if instr.kind not in ("break", "continue") or enclosing_loop(block) is loop:
                    return False
            if is_terminator(instr) or terminates_if(instr):
                return False
    return True


def closing_test(continuing: Body) -> If | None:
    """The `if (c) break` that it ends with."""
    test = continuing.last.prev
    if not isinstance(test, If) or continuing.last.first is not None:
        return None
    for index in (0, 1):
        if _only_breaks(test.bodies[index]) and test.bodies[1 - index].is_empty():
            return test
    return None


def _only_breaks(body: Body) -> bool:
    block = body.first
    return isinstance(block.first, Jump) and block.first.kind == "break"
