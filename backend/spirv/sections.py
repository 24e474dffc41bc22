"""The sections of a module that is being written, as words, with its IDs and capabilities."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.words import write
from nirkit.ir.core.shader import Environment
from nirkit.ir.core.types import Numeric
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.binary import encode_string
from nirkit.ir.spirv.features import Features, arithmetic_capability
from nirkit.ir.spirv.khronos import op

DECORATIONS: Final = grammar.enumeration("Decoration").values
_MAX_BOUND: Final = 0x3FFFFF


class Sections:
    """`environment` is what the module declares. It grows only if the `features` are open."""

    def __init__(self, environment: Environment, features: Features) -> None:
        self.environment = environment
        self.features = features
        self.bound = 1
        self.imports: list[int] = []
        self.strings: list[int] = []
        self.names: list[int] = []
        self.annotations: list[int] = []
        self.globals: list[int] = []
        self._decorated: set[tuple[int, str]] = set()
        self._sets: dict[str, int] = {}
        self._strings: dict[str, int] = {}
        self._unique: dict[tuple[int, ...], int] = {}

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def check_size(self) -> None:
        if self.bound > _MAX_BOUND:
            raise NirError(f"the module needs more than SPIR-V's {_MAX_BOUND:,} IDs")

    def has(self, capability: str) -> bool:
        return capability in self.environment.capabilities

    def require(self, capability: str, extension: str = "") -> None:
        if not self.features.allows(capability):
            raise NirError(
                f"the code needs the capability {capability}, which the module does not declare: "
                "add it to the source, or to spirv_capabilities"
            )
        self.infer(capability, extension)

    def require_arithmetic(self, type: Numeric) -> None:
        self.require(arithmetic_capability(type.base, type.bit_size))

    def infer(self, capability: str, extension: str = "") -> None:
        """As `require`, for what no pass can introduce: stated features are trusted to cover it."""
        if self.features.is_open and not self.has(capability):
            self.environment.capabilities.append(capability)
            if extension and extension not in self.environment.extensions:
                self.environment.extensions.append(extension)

    def extended_set(self, name: str) -> int:
        if name not in self._sets:
            self._sets[name] = self.new_id()
            write(self.imports, op.OpExtInstImport, [self._sets[name], *encode_string(name)])
        return self._sets[name]

    def string(self, text: str) -> int:
        if text not in self._strings:
            self._strings[text] = self.new_id()
            write(self.strings, op.OpString, [self._strings[text], *encode_string(text)])
        return self._strings[text]

    def name(self, id: int, text: str) -> None:
        if text:
            write(self.names, op.OpName, [id, *encode_string(text)])

    def decorate(self, id: int, name: str, value: int = -1, member: int = -1) -> None:
        words = [id] if member < 0 else [id, member]
        words.append(DECORATIONS[name])
        if value >= 0:
            words.append(value)
        write(self.annotations, op.OpDecorate if member < 0 else op.OpMemberDecorate, words)

    def decorate_once(self, id: int, name: str, value: int = -1) -> None:
        if (id, name) not in self._decorated:
            self._decorated.add((id, name))
            self.decorate(id, name, value)

    def unique(self, opcode: int, operands: list[int], typed: bool = False) -> int:
        """The ID of a type or constant with these operands, the first its type if `typed`."""
        key = (opcode, *operands)
        found = self._unique.get(key)
        if found is None:
            found = self._unique[key] = self.new_id()
            words = [operands[0], found, *operands[1:]] if typed else [found, *operands]
            write(self.globals, opcode, words)
        return found

    def _fresh(self, opcode: int, operands: list[int]) -> int:
        id = self.new_id()
        write(self.globals, opcode, [id, *operands])
        return id
