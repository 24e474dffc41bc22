"""Everything that a run starts from: what the user gave, and seeded values or zeros elsewhere."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.transposes import builtin_source
from nirkit.ir.core.types import Struct, Symbol, without_arrays
from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface.given import number_word
from nirkit.ir.exec.interface.seeds import Seed
from nirkit.ir.exec.interface.slots import Key
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.suggest import suggestion

DEFAULT_RUNTIME_LENGTH: Final = 1024
_NOT_INPUTS: Final = modes.TEMPORARY | modes.SHARED | modes.SHADER_OUT


class Inputs:
    """`values` and `spec` go by name, or for `spec` also by SpecId.

    What a run makes up is remembered here, so that a second shader finds the same bytes even if
    it no longer has the declarations that they were made from.
    """

    def __init__(
        self,
        values: Mapping[str, Any] | None = None,
        seed: Seed | None = None,
        spec: Mapping[str, Any] | None = None,
        runtime_length: int = DEFAULT_RUNTIME_LENGTH,
    ) -> None:
        self.values = dict(values or {})
        self.seed = seed
        self.spec = dict(spec or {})
        self.runtime_length = runtime_length
        self.buffers: dict[tuple[str, bool], Array] = {}  # by label, and whether transposed
        self.settled: dict[str, Array] = {}  # the words of undeclared buffers that were read
        self.types: dict[tuple[Key, int], str] = {}  # the base type of each input, by bit size
        self.missing: dict[str, None] = {}  # the names that were read, and were neither
        self.has_integers = False  # some were made up
        # Stands for the stage before: from a key and a bit size, every invocation's input.
        self.feed: Callable[[Key, int], Word | None] | None = None

    def for_shader(self, shader: Shader) -> Inputs:
        """The same inputs, less the specialisation constants that `shader` no longer has."""
        twin = copy.copy(self)
        twin.spec = {name: v for name, v in self.spec.items() if name in _spec_constants(shader)}
        return twin

    def made_up(
        self,
        label: str,
        name: str,
        positions: Array,
        base: str,
        bits: int,
        offsets: Array | None = None,
    ) -> Word:
        self.has_integers |= base != "float"
        if self.seed is not None:
            return self.seed.word(label, positions, base, bits, offsets)
        self.missing[name] = None
        return Word.constant(0, bits)

    def overrides(self, shader: Shader) -> dict[int, int]:
        """The raw bits of each specialisation constant that was given, by SpecId."""
        known = _spec_constants(shader)
        found = {}
        for name, value in self.spec.items():
            if name not in known:
                raise _unknown("specialisation constant", name, list(known))
            word = number_word(value, known[name].type, name)
            if len(word.data) != 1:
                raise NirError(f"the specialisation constant {name} takes one value")
            found[known[name].spec_id] = int(word.data[0])
        return found

    def by_variable(self, shader: Shader, other_names: list[str]) -> dict[Variable, Any]:
        """The given values, with `block.member` and a bare `member` gathered under their block."""
        targets: dict[str, tuple[Variable, str]] = {}
        variables = [v for v in shader.variables if not v.mode & _NOT_INPUTS]
        for variable in variables:
            if isinstance(variable.type, Struct):
                targets[variable.type.name] = variable, ""
                targets |= {m.name: (variable, m.name) for m in variable.type.members}
        targets |= {display_name(variable): (variable, "") for variable in variables}
        # A built-in matrix may be given when only its transposed partner is declared.
        other_names = other_names + [
            builtin_source(v.name) for v in variables if builtin_source(v.name)
        ]
        found: dict[Variable, Any] = {}
        for name, value in self.values.items():
            head, *path = [name] if name in targets else name.split(".")
            if head not in targets:
                if name in other_names:
                    continue
                raise _unknown("input", name, [*targets, *other_names])
            variable, member = targets[head]
            for step in reversed([member, *path] if member else path):
                value = {step: value}
            found[variable] = _merged(found.get(variable), value)
        return found


def display_name(variable: Variable) -> str:
    """Its name; a block with none goes by its type's."""
    if variable.name and not variable.name.startswith("#"):
        return variable.name
    block = without_arrays(variable.type)
    if isinstance(block, Struct) or not (variable.builtin or variable.location >= 0):
        return block.name
    return variable.builtin or f"location{variable.location}"


def _spec_constants(shader: Shader) -> dict[str, Symbol]:
    constants = [symbol for symbol in shader.symbols if symbol.spec_id >= 0]
    return {s.name: s for s in constants} | {str(s.spec_id): s for s in constants}


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}


def _unknown(kind: str, name: str, known: list[str]) -> NirError:
    hint = suggestion(name, known) or f"; it has: {', '.join(known[:20]) or 'none'}"
    return NirError(f"the shader has no {kind} '{name}'{hint}")
