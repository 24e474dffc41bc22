"""The `key: value` lines at the top of a file."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core.shader import Environment, Shader
from nirkit.ir.core.types import Decoration, Operand, Word
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.read.debug import DEBUG_KEYS, read_debug_key
from nirkit.ir.text.read.scanner import Scanner, TokenError
from nirkit.ir.text.read.scope import Scope
from nirkit.ir.text.vocabulary import KNOWN_KEYS, MODE_KEYS, STAGES, VERSION, VERSIONS

_COMMENT: Final = re.compile(r"(?:^|\s)//.*")
_SPIRV_VERSION: Final = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}")
_SPIRV_KEYS: Final = """spirv_version spirv_capabilities spirv_extensions spirv_addressing_model
    spirv_memory_model spirv_debug""".split()
_NUMERIC_KEYS: Final = ("shared_size", "scratch_size")  # passes compute with them
_OWN_KEYS: Final = ["nir_version", "shader", "workgroup_size", *MODE_KEYS, *_SPIRV_KEYS]


def read_stage(word: str, prefix: str = "") -> str:
    stage = word.removeprefix("MESA_SHADER_").lower()
    if stage not in STAGES:
        known = [prefix + each.upper() if prefix else each for each in STAGES]
        raise TokenError(f"unknown stage '{word}'{suggestion(word, known)}", word)
    return stage


class Header:
    def __init__(self, shader: Shader, scope: Scope) -> None:
        self.shader = shader
        self.scope = scope
        self.stage = ""
        self.modes: list[Decoration] = []  # of the first entry point

    def read(self, line: str) -> None:
        key, _, text = line.partition(":")
        key, scanner = key.rstrip(), Scanner(text)
        if key == "nir_version":
            version = scanner.word("a version")
            if version not in VERSIONS:
                message = (
                    f"this is version {version} of the format; this nirkit reads 1 to {VERSION}"
                )
                raise TokenError(message, version)
            self.scope.infers_structs = False
        elif key == "shader":
            if self.stage:
                raise TokenError("a second shader starts here; nir-import takes one out of a log")
            self.stage = read_stage(scanner.word("a stage"), "MESA_SHADER_")
        elif key == "workgroup_size" and "variable" not in text:
            sizes: list[Operand] = [Word(scanner.number())]
            while len(sizes) < 3:
                sizes.append(Word(scanner.number() if scanner.accept(",") else 1))
            self.modes.append(Decoration("LocalSize", sizes))
        elif key in MODE_KEYS:
            if not scanner.accept("false"):
                scanner.expect("true")
                self.modes.append(Decoration(MODE_KEYS[key]))
        elif key in _SPIRV_KEYS:
            self._read_environment(key, scanner)
        elif key in DEBUG_KEYS:
            read_debug_key(self.shader, self.scope, key, scanner)
        elif key in _NUMERIC_KEYS:
            self.shader.info[key] = str(scanner.number())
        else:
            self._keep(key, text, scanner)
            return
        scanner.finish()

    def _keep(self, key: str, text: str, scanner: Scanner) -> None:
        is_quoted = scanner.sees('"')
        self.shader.info[key] = scanner.string() if is_quoted else _COMMENT.sub("", text).strip()
        if key in ("source_blake3", "source_sha1"):
            self.scope.from_mesa = True
        elif key not in KNOWN_KEYS and key != "workgroup_size":  # `(variable)` is no mode
            self.scope.note_unknown("header key", key, _OWN_KEYS)

    def _read_environment(self, key: str, scanner: Scanner) -> None:
        environment = self.shader.environment
        if environment is None:
            environment = self.shader.environment = Environment()
        if key == "spirv_version":
            major, _, minor = scanner.need(_SPIRV_VERSION, "a version, such as 1.3").partition(".")
            environment.version = int(major) << 16 | int(minor) << 8
        elif key == "spirv_addressing_model":
            environment.addressing_model = scanner.word("an addressing model")
        elif key == "spirv_memory_model":
            environment.memory_model = scanner.word("a memory model")
        elif key == "spirv_debug":
            environment.debug.append(self.scope.decoration(scanner))
        else:
            names = environment.extensions if "extensions" in key else environment.capabilities
            while not scanner.at_end():
                names.append(scanner.string() if scanner.sees('"') else scanner.word("a name"))
                scanner.accept(",")
