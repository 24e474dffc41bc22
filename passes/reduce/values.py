"""Steps that shorten computations: values, operands and lanes.

Nothing is replaced by an undefined value, which a check would ignore, and by a constant only late,
since folding would hide the fault.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from nirkit.ir.core.graph import Instr, Lanes, Src
from nirkit.ir.core.instructions import Alu, Const, Deref, Intrinsic, Undef
from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.edit.builder import Builder, after, before, whole
from nirkit.ir.ops.effects import can_remove
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.ir.ops.speculation import can_speculate
from nirkit.passes.reduce.step import Edit, all_instructions

_MAX_BISECTED: Final = 4096  # values; their slices take its square in bits


def bisection(shader: Shader) -> list[Edit]:
    """As `git bisect` does, take a value that half the function feeds, and keep either half."""
    ranked: list[tuple[int, Edit]] = []
    for function in shader.functions:
        instructions = function.instructions()[-_MAX_BISECTED:]
        stores = [i for i in instructions if isinstance(i, Intrinsic) and i.info is STORE_DEREF]
        sinks = {store.srcs[1].value.bit_size: store for store in stores}
        inputs = _inputs(function)
        slices: dict[Instr, int] = {}
        for position, instr in enumerate(instructions):
            feeding = 1 << position
            for src in instr.srcs:
                feeding |= slices.get(src.value, 0)
            slices[instr] = feeding
            if _is_computed(instr):
                distance = abs(2 * feeding.bit_count() - len(instructions))
                if instr.bit_size in sinks:
                    ranked.append((distance, partial(_observe, instr, sinks[instr.bit_size])))
                ranked.append((distance, partial(_replace_by_input, instr, inputs, position)))
    ranked.sort(key=lambda pair: pair[0])
    return [edit for _, edit in ranked]


def first_operands(shader: Shader) -> list[Edit]:
    return _bypasses(shader, 0)


def last_operands(shader: Shader) -> list[Edit]:
    return _bypasses(shader, -1)


def inputs(shader: Shader) -> list[Edit]:
    edits: list[Edit] = []
    for function in shader.functions:
        loads = _inputs(function)
        for position, instr in enumerate(reversed(function.instructions())):
            if _is_computed(instr) and instr is not loads.get(instr.bit_size, instr):
                edits.append(partial(_replace_by_input, instr, loads, position))
    return edits


def constants(shader: Shader) -> list[Edit]:
    computed = [instr for instr in reversed(all_instructions(shader)) if _is_computed(instr)]
    return [partial(_replace_by_constant, instr) for instr in computed]


def indices(shader: Shader) -> list[Edit]:
    derefs = [instr for instr in all_instructions(shader) if isinstance(instr, Deref)]
    return [partial(_index_first, deref) for deref in derefs if len(deref.srcs) > 1]


def lanes(shader: Shader) -> list[Edit]:
    edits: list[Edit] = []
    for instr in all_instructions(shader):
        if isinstance(instr, Intrinsic) and instr.write_mask.bit_count() > 1:
            written = [i for i in range(instr.write_mask.bit_length()) if instr.write_mask >> i & 1]
            edits += [partial(_drop_written_lane, instr, lane) for lane in written]
        elif isinstance(instr, Alu) and instr.components > 1 and instr.op.result_size == 0:
            if all([isinstance(use.user, Alu) for use in instr.uses()]):
                edits.append(partial(_keep_first_lane, instr))
    return edits


def _is_computed(instr: Instr) -> bool:
    return instr.first_use is not None and not isinstance(instr, (Const, Undef, Deref))


def _inputs(function: Function) -> dict[int, Intrinsic]:
    """By bit size, the simplest load that could be made anywhere; the widest of those."""
    bound = set(function.shader.variables)
    loads = [
        instr
        for instr in function.instructions()
        if isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF and can_speculate(instr, bound)
    ]
    loads.sort(key=lambda load: (len(load.deref().path()), -load.components))
    return {load.bit_size: load for load in reversed(loads)}


def _fitted(builder: Builder, source: Lanes, components: int, start: int = 0) -> Instr:
    swizzle = source.swizzle
    chosen = tuple([swizzle[(start + lane) % len(swizzle)] for lane in range(components)])
    return builder.mov(Lanes(source.value, chosen))


def _substitute(instr: Instr, source: Lanes, start: int = 0) -> None:
    """ALU users take the lanes in their own swizzles, so that no move is added for them."""
    swizzle = source.swizzle
    for use in instr.uses():
        if isinstance(use.user, Alu):
            chosen = [swizzle[(start + lane) % len(swizzle)] for lane in use.swizzle]
            use.set(source.value, tuple(chosen))
    if instr.first_use is not None:
        instr.replace_uses(_fitted(after(instr), source, instr.components, start))
    if can_remove(instr):
        instr.remove()


def _observe(value: Instr, store: Intrinsic) -> None:
    stored = store.srcs[1]
    stored.set(_fitted(after(value), whole(value), stored.value.components))


def _replace_by_input(instr: Instr, loads: dict[int, Intrinsic], first_lane: int) -> None:
    load = loads.get(instr.bit_size)
    if load is None or load is instr:
        _replace_by_constant(instr)
        return
    entry = instr.block
    while entry.parent.owner is not None:
        entry = entry.parent.owner.before
    entry = entry.parent.first
    path: list[Instr] = [*load.deref().path(), load]
    for step in reversed(path):
        if isinstance(step, Deref) and len(step.srcs) > 1:
            step.index = step.constant_index()
            step.remove_src(step.srcs[1])
        step.detach()
        entry.insert(step, entry.first)
    _substitute(instr, whole(load), first_lane if instr.components == 1 else 0)


def _replace_by_constant(instr: Instr) -> None:
    bits = instr.bit_size
    kinds = [
        use.user.op.source_types[use.user.srcs.index(use)]
        for use in instr.uses()
        if isinstance(use.user, Alu)
    ]
    # Not 0.0 or 1.0, which would let many a rule fire.
    value = float_to_bits(0.75, bits) if "float" in kinds and bits >= 16 else 1
    _substitute(instr, whole(after(instr).const(bits, (value,) * instr.components)))


def _bypasses(shader: Shader, which: int) -> list[Edit]:
    found = [instr for instr in reversed(all_instructions(shader)) if _is_computed(instr)]
    return [partial(_bypass, instr, which) for instr in found if _operands(instr)]


def _operands(instr: Instr) -> list[Src]:
    """Those that could stand for the result; constants only if there are no others."""
    fitting = [
        src
        for src in instr.srcs
        if src.value.bit_size == instr.bit_size
        and src.value is not instr
        and not isinstance(src.value, (Deref, Undef))
    ]
    return [src for src in fitting if not isinstance(src.value, Const)] or fitting


def _bypass(instr: Instr, which: int) -> None:
    operands = _operands(instr)
    if operands:
        _substitute(instr, Lanes(operands[which].value, operands[which].swizzle))


def _index_first(deref: Deref) -> None:
    deref.index = max(deref.constant_index(), 0)
    deref.remove_src(deref.srcs[1])


def _drop_written_lane(store: Intrinsic, lane: int) -> None:
    store.write_mask = store.write_mask & ~(1 << lane) or store.write_mask


def _keep_first_lane(alu: Alu) -> None:
    sources = [
        Lanes(src.value, src.swizzle if size else src.swizzle[:1])
        for src, size in zip(alu.srcs, alu.op.source_sizes, strict=True)
    ]
    _substitute(alu, whole(before(alu).apply(alu.op, sources)))
