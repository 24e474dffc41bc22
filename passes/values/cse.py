"""Replace an instruction by an equal one that dominates it.

Flags play no part in the comparison: the survivor takes on the demands of both, so merging exact
with inexact gives exact. Loads count when their memory is read-only, and those that
take offsets also when nothing in between may have written it.
"""

from __future__ import annotations

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Body, Instr, Phi
from nirkit.ir.core.instructions import Alu, Const, Deref, Intrinsic, LoadSymbol, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.ir.ops.effects import is_convergent, is_pure
from nirkit.passes.analysis.addresses import LOWERED_ACCESSES
from nirkit.passes.context import Context
from nirkit.passes.memory._lowered_contents import forward_lowered
from nirkit.passes.registry import function_pass


@function_pass("cse", "Reuse equal values and read-only loads.", CONTROL_FLOW)
def cse(function: Function, context: Context) -> bool:
    require_dominance(function)
    # In program order, a twin that does not dominate this instruction dominates no later one.
    latest: dict[object, Instr] = {}
    progress, lowered_loads = False, 0
    instructions = function.instructions()
    for number, instr in enumerate(instructions):
        instr.mark = number
    for instr in instructions:
        if not isinstance(instr, Phi) and not is_pure(instr):
            if isinstance(instr, Intrinsic) and instr.info in LOWERED_ACCESSES and instr.components:
                lowered_loads += 1
            continue
        if _is_only_reader(instr):
            continue
        key = _key(instr)
        twin = latest.get(key)
        if twin is None or not _can_stand_for(twin, instr):
            latest[key] = instr
            continue
        # The twin's only reader got no key. It needs one now, since a reader of `instr` may match.
        use = twin.first_use
        if use is not None and use.next_use is None and _was_passed_over(use.user, instr):
            latest[_key(use.user)] = use.user
        twin.flags = twin.flags.merged(instr.flags)
        instr.replace_with(twin)
        progress = True
    return (lowered_loads > 1 and forward_lowered(function, False)) or progress


def _is_only_reader(instr: Instr) -> bool:
    """Whether it alone reads one of its operands. It then has no twin, and needs no key so far."""
    if not isinstance(instr, Phi):
        for src in instr.srcs:
            if src.prev_use is None and src.next_use is None:
                return True
    return False


def _was_passed_over(reader: Instr, current: Instr) -> bool:
    return not isinstance(reader, Phi) and reader.mark < current.mark and is_pure(reader)


def _can_stand_for(twin: Instr, instr: Instr) -> bool:
    if twin.flags.bits & RELAXED != instr.flags.bits & RELAXED:
        # Invariant mediump arithmetic must not gain precision from a twin that only one shader has.
        if (twin if twin.flags.bits & RELAXED else instr).exact:
            return False
    if twin.block is instr.block:
        return True
    if not dominates(twin.block, instr.block):
        return False
    if not is_convergent(instr):
        return True
    # A derivative taken inside a loop, where some invocations may have left, is no use after it.
    body: Body = instr.block.parent
    while body is not twin.block.parent and body.owner is not None:
        body = body.owner.before.parent
    return body is twin.block.parent


def _key(instr: Instr) -> object:
    if isinstance(instr, Const):
        return (instr.bit_size, instr.values)
    key: list[object]
    if isinstance(instr, Alu):
        key = [instr.op]
        for src in instr.srcs:
            key.append(src.value)
            key.append(src.swizzle)
        if instr.op.commutative:
            a, b = instr.srcs[0], instr.srcs[1]
            if a.value.mark > b.value.mark or (a.value is b.value and a.swizzle > b.swizzle):
                key[1:5] = [b.value, b.swizzle, a.value, a.swizzle]
        return tuple(key)
    if isinstance(instr, Phi):
        edges = sorted([(src.block.index, src.value.mark) for src in instr.srcs])
        return (instr.block, instr.bit_size, instr.components, tuple(edges))
    if isinstance(instr, Deref):
        key = [instr.kind, instr.variable, instr.type, instr.mode, instr.index]
        key += instr.indices.items()
    elif isinstance(instr, Intrinsic):
        key = [instr.info, instr.bit_size, instr.components, instr.access]
        key += instr.indices.items()
    elif isinstance(instr, Tex):
        key = [instr.op, instr.dest_type, instr.components, instr.dim, instr.access, *instr.roles]
        key += instr.indices.items()
    elif isinstance(instr, LoadSymbol):
        key = [instr.symbol]
    else:
        key = ["undefined", instr.bit_size, instr.components]
    for src in instr.srcs:
        key.append(src.value)
    return tuple(key)
