"""Atomic operations, which take effect in the order of the invocations."""

from __future__ import annotations

from typing import Final

import numpy as np

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.execution.state import State
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.pointer import Pointer
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.scalar import evaluate

_ARITHMETIC: Final = "iadd imin umin imax umax iand ior ixor fadd fmin fmax".split()


def _updated(name: str, bits: int, old: int, operands: list[int]) -> int:
    if name in _ARITHMETIC:
        return evaluate(OPCODES[name], bits, [(old,), (operands[0],)])[0]
    if name == "xchg":
        return operands[0]
    if name == "cmpxchg":
        return operands[1] if old == operands[0] else old
    raise Unsupported(f"the atomic operation '{name}'")


def run_atomic(state: State, instr: Intrinsic, pointer: Pointer) -> list[Word]:
    batch, bits, count = state.batch, instr.bit_size, len(instr.srcs)
    swaps = instr.info.name.endswith("_swap")
    name = instr.indices.get("atomic_op", "cmpxchg" if swaps else "")
    operands = [state.words(instr, position)[0] for position in range(count - 1 - swaps, count)]
    if instr.components != 1:
        raise Unsupported("an atomic operation on a vector")
    if pointer.space is not state.resources.heap or len(operands) != 1 + (name == "cmpxchg"):
        raise Unsupported(f"the atomic operation '{name}' here")
    if batch.tracking:
        # Only one invocation for each address, or the order would decide the results.
        addresses = np.where(batch.mask, pointer.offset, -1)
        first = np.isin(np.arange(batch.count), np.unique(addresses, return_index=True)[1])
        batch.raced |= bool((batch.mask & ~first).any())
        batch.drop(~first)
    loaded = pointer.load(batch, 1, bits)[0]
    old, new = (np.broadcast_to(loaded.data, batch.count).copy() for _ in range(2))
    writers = batch.mask & ~batch.helpers
    if pointer.invalid is not None:
        writers &= ~pointer.invalid
    who = np.flatnonzero(writers)
    places = np.broadcast_to(pointer.offset, batch.count)[who].tolist()
    columns = [np.broadcast_to(word.data, batch.count)[who].tolist() for word in operands]
    latest: dict[int, int] = {}
    for invocation, place, *values in zip(who, places, *columns, strict=True):
        old[invocation] = latest.get(place, old[invocation])
        latest[place] = _updated(name, bits, int(old[invocation]), values)
    new[who] = [latest[place] for place in places]
    uncertain = sum(word.bound() for word in operands) + loaded.bound() > 0
    pointer.store(batch, [Word(new).undefined_where(uncertain)])
    return [Word(old, loaded.error).undefined_where(batch.helpers & batch.tracking)]
