"""Load rules: a user's from a file, and the built-in ones from a cache.

Parsing and checking the built-in files takes seconds, so the result is kept as JSON, grouped by the
operation that a rule starts from and decoded only for the operations that a shader has. The cache
carries a hash of all that it was made from, so a stale one is never used.
"""

from __future__ import annotations

import contextlib
import functools
import io
import json
import os
import sys
from hashlib import blake2b
from typing import Final

from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.rules.model import LOWER, Rule, decode, encode, postorder

MAX_FILE_BYTES: Final = 1 << 20
MAX_COMMUTATIVE: Final = 8

# The groups of built-in files. Every rule of `lower_*.rules` needs an option, which few runs set.
# Those of `legalize_*.rules` are for the pass legalize-alu alone.
SIMPLIFYING: Final = "simplifying"
LOWERING: Final = "lowering"
LEGALIZING: Final = "legalizing"


def root_key(opcode: str, bit_size: int) -> str:
    return f"{opcode}@{bit_size}"


class RuleSet:
    """Rules by the opcode and result size of their root, each list in order of priority."""

    def __init__(self, encoded: dict[str, str]) -> None:
        self._encoded = encoded
        self._decoded: dict[str, list[Rule]] = {}

    def starting_at(self, key: str) -> list[Rule]:
        if key not in self._decoded:
            self._decoded[key] = [decode(data) for data in json.loads(self._encoded.get(key, "[]"))]
        return self._decoded[key]


def builtin_files(group: str = "") -> list[str]:
    """The paths of one group, or of all."""
    paths = _files(_folder("nirkit.passes.rules", "builtin"), ".rules")
    return [path for path in paths if group in ("", _group_of(path))]


def _group_of(path: str) -> str:
    prefix = os.path.basename(path).partition("_")[0]
    return {"lower": LOWERING, "legalize": LEGALIZING}.get(prefix, SIMPLIFYING)


def load_rules(path: str) -> list[Rule]:
    """The rules of a file, each at every bit size."""
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    return rules_from_bytes(data, path)


def rules_from_bytes(data: bytes, path: str) -> list[Rule]:
    from nirkit.passes.rules.checker import check_rule
    from nirkit.passes.rules.textx_parser import parse_rules

    if len(data) > MAX_FILE_BYTES:
        raise NirError(f"a rule file may have at most {MAX_FILE_BYTES} bytes", path)
    if b"\0" in data:
        raise NirError("this is binary data, and rules in UTF-8 text were expected", path)
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()
    rules: list[Rule] = []
    for written in parse_rules(text, path):
        instances = check_rule(written)
        first = instances[0]
        if first.stage == LOWER and first.losses and not first.is_flat():
            raise written.place.error(
                "a `lower` rule that loses something must match one operation on plain variables, "
                "or exact code would depend on what surrounds it"
            )
        operations = [OPCODES[node.name] for node in postorder([first.pattern]) if node.args]
        if sum([op.commutative for op in operations]) > MAX_COMMUTATIVE:
            raise written.place.error(f"more than {MAX_COMMUTATIVE} commutative operations")
        rules += instances
    return rules


@functools.cache
def builtin_rules(group: str) -> RuleSet:
    with contextlib.suppress(OSError, ValueError), open(_cache_path(group), "rb") as file:
        fingerprint, encoded = json.load(file)
        if fingerprint == _fingerprint(group):
            return RuleSet(encoded)
    return RuleSet(_write_cache(group))


def user_rules(path: str) -> RuleSet:
    status = os.stat(path)
    return _user_rules(path, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=64)
def _user_rules(path: str, modified: int, size: int) -> RuleSet:
    return RuleSet(_grouped(load_rules(path)))


def write_caches() -> None:
    """Check the built-in rules and store the result beside them. A wheel's build calls this."""
    for group in (SIMPLIFYING, LOWERING, LEGALIZING):
        builtin_rules(group)


def _write_cache(group: str) -> dict[str, str]:
    fingerprint = _fingerprint(group)
    encoded = _grouped([rule for path in builtin_files(group) for rule in load_rules(path)])
    partial = f"{_cache_path(group)}.{os.getpid()}"
    with contextlib.suppress(OSError):  # a read-only tree is only slower
        with open(partial, "w", encoding="utf-8") as file:
            json.dump([fingerprint, encoded], file)
        os.replace(partial, _cache_path(group))
    return encoded


def _grouped(rules: list[Rule]) -> dict[str, str]:
    groups: dict[str, list[object]] = {}
    for rule in rules:
        key = root_key(rule.pattern.name, rule.pattern.bit_size)
        groups.setdefault(key, []).append(encode(rule))
    return {key: json.dumps(group, separators=(",", ":")) for key, group in groups.items()}


def _fingerprint(group: str) -> str:
    language = ("rules.tx", "textx_parser.py", "checker.py", "widths.py", "model.py", "library.py")
    paths = [_folder("nirkit.passes.rules", name) for name in language] + builtin_files(group)
    paths += _files(_folder("nirkit.ir.ops", "alu"), ".py")
    contents = []
    for path in paths:
        with open(path, "rb") as file:
            contents.append(file.read())
    return blake2b(b"\0".join(contents)).hexdigest()


def _cache_path(group: str) -> str:
    return os.path.join(_folder("nirkit.passes.rules", "builtin"), f"{group}.json")


def _folder(package: str, name: str) -> str:
    return os.path.join(sys.modules[package].__path__[0], name)


def _files(folder: str, suffix: str) -> list[str]:
    return [os.path.join(folder, n) for n in sorted(os.listdir(folder)) if n.endswith(suffix)]
