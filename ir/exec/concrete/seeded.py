"""Operations that have no meaning here: a result is a seeded function, and an effect an output."""

from __future__ import annotations

from typing import Final

import numpy as np

from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.op_info import UNIFORM
from nirkit.ir.exec.concrete.invocations import Invocations, as_vector, words_of
from nirkit.ir.exec.concrete.usage import HANDLE, first_use_as
from nirkit.ir.exec.interface.slots import OF_VERTEX
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.ops.intrinsics import signature_of
from nirkit.ir.ops.machine import Vector

_SIZE: Final = "size"
# In bytes, and at most twice this: a loop over such a buffer is short, and stays in range.
_LEAST_SIZE: Final = 64


class Seeded(Invocations):
    def seeded(self, op: Alu | Intrinsic, sources: list[Vector]) -> Vector:
        operands = [words_of(source) for source in sources]
        name = op.op.name if isinstance(op, Alu) else f"@{op.info.name}"
        label = signature_of(op) if isinstance(op, Intrinsic) else name
        self.seeded_operations.add(name)
        # The first form to run settles the type, since a pass may change how the result is used.
        types, key = self.resources.inputs.types, ((label, op.components), op.bit_size)
        if isinstance(op, Alu) and all(len(lanes) == op.components for lanes in operands):
            # Most opcodes work on each lane, so this stays the same function once scalarised.
            base = types.setdefault(((label, 1), op.bit_size), first_use_as(op))
            lanes = zip(*operands, strict=True)
            return as_vector([self._lane(name, label, [*each], base, op) for each in lanes])
        base = types.setdefault(key, first_use_as(op))
        words = [word for source in operands for word in source]
        if isinstance(op, Intrinsic) and op.info.known and not op.info.traits & UNIFORM:
            words.append(Word.of(self.batch.ids, 32))
        # In every four words of a descriptor, drivers put an address first and sizes after it.
        bases = [_SIZE if base == HANDLE and n % 4 >= 2 else base for n in range(op.components)]
        return as_vector(
            [self._lane(name, f"{label} {n}", words, each, op) for n, each in enumerate(bases)]
        )

    def _lane(
        self, name: str, label: str, words: list[Word], base: str, op: Alu | Intrinsic
    ) -> Word:
        inputs = self.resources.inputs
        digest = np.zeros(self.batch.count, np.uint64)
        uncertain: Array = np.zeros(1, bool)
        for word in words:
            digest = (digest ^ word.data.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(29)
            uncertain = uncertain | (word.bound() > 0)
        if base == HANDLE and inputs.seed is not None:
            # Small numbers would make different resources one.
            made = Word.of(inputs.seed.noise(label, digest), op.bit_size)
        elif base == _SIZE and inputs.seed is not None:
            size = _LEAST_SIZE + inputs.seed.noise(label, digest) % _LEAST_SIZE
            made = Word.of(size, op.bit_size)
        else:
            made = inputs.made_up(label, name, digest, base, op.bit_size)
        return made.undefined_where(uncertain)

    def record(self, label: str, values: list[Vector], types: list[str]) -> None:
        """The nth time that an invocation has this effect is a set of outputs of its own."""
        batch, outputs = self.batch, self.ports.outputs
        counts = self._times_recorded.get(label, np.zeros(batch.count, np.int64))
        self._times_recorded[label] = counts + batch.mask
        self.effects = self.effects + (batch.mask & ~batch.helpers)
        # A geometry shader's other outputs are lost at each vertex that it emits.
        lasting = f"{OF_VERTEX}0" * (self.stage == "geometry")
        sources = [words_of(value) for value in values] or [[Word.constant(1, 1)]]
        for number, mask in batch.cases(counts):
            for position, words in enumerate(sources):
                family = f"{label}[{number}].{position}{lasting}"
                for lane, word in enumerate(words):
                    earlier = outputs.get((family, lane)) or batch.undefined(word.bits)
                    if earlier.bits != word.bits:
                        raise self.unsupported(f"{label} with sources of several bit sizes")
                    outputs[family, lane] = word.where(mask, earlier)
                    self.ports.types[family, lane] = types[position] if types else "uint"
