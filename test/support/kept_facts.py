"""Compare what two SPIR-V modules declare, as before and after a round trip.

    python test/support/kept_facts.py [-O] BEFORE AFTER

compares each `.spv` file of one folder with its namesake in the other. It fails on any fact that
was gained or lost for none of the reasons in `LOSSES` and `RESTATEMENTS`.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.binary import decode_string, read_words, split_instructions
from nirkit.ir.spirv.khronos import op

_CHAINS = (op.OpAccessChain, op.OpInBoundsAccessChain, op.OpPtrAccessChain, op.OpCopyObject)
_HANDLES = (op.OpLoad, op.OpSampledImage, op.OpImage, op.OpImageTexelPointer)
_MASKS = ("MemoryAccess", "ImageOperands", "LoopControl", "SelectionControl", "FunctionControl")
_DESCRIPTORS = ("Uniform", "UniformConstant", "StorageBuffer")


class Fact(NamedTuple):
    """`site` is a path from an interface variable, or else a kind of thing, such as "code"."""

    site: str
    name: str
    operands: tuple = ()


def _enumerant(kind, word):
    return grammar.enumeration(kind).names[word]


class Declared:
    """The facts of one module. IDs differ between modules, so no fact holds one."""

    def __init__(self, module):
        self.facts = set()
        self.variables = {}  # the site of each interface variable
        self.instructions = split_instructions(read_words(module))
        self.defined, self.names, self.decorations = {}, {}, defaultdict(list)
        for inst in self.instructions:
            self._index(inst)
        self._described = set()
        for inst in self.instructions:
            if inst[0] == op.OpVariable and self._storage(inst) not in ("Function", "Private"):
                self._describe_variable(inst)
        for target in list(self.decorations):
            if target not in self._described:
                self._describe(target, self._site(target))
        for inst in self.instructions:
            self._describe_operands(inst)

    def has(self, *names):
        return any(fact.name in names for fact in self.facts)

    def picks_descriptor(self):
        """Whether an array of descriptors is indexed by something that is not a constant."""
        for inst in self.instructions:
            base = self.defined.get(inst[3]) if inst[0] in _CHAINS and len(inst) > 4 else None
            if base and base[0] == op.OpVariable and self._storage(base) in _DESCRIPTORS:
                is_array = self.defined[self.defined[base[1]][3]][0] != op.OpTypeStruct
                if is_array and "Constant" not in self._opname(inst[4]):
                    return True
        return False

    def _index(self, inst):
        opcode, info = inst[0], grammar.instruction(inst[0])
        if info.has_result:
            self.defined[inst[1 + info.has_type]] = inst
        elif opcode == op.OpName:
            self.names[inst[1]] = decode_string(inst[2:])
        elif opcode == op.OpCapability:
            self.facts.add(Fact("capability", _enumerant("Capability", inst[1])))
        elif opcode == op.OpExtension:
            self.facts.add(Fact("extension", decode_string(inst[1:])))
        elif opcode in (op.OpExecutionMode, op.OpExecutionModeId):
            operands = tuple(inst[3:]) if opcode == op.OpExecutionMode else ()
            self.facts.add(Fact("mode", _enumerant("ExecutionMode", inst[2]), operands))
        elif opcode in (op.OpDecorate, op.OpDecorateString, op.OpDecorateId):
            self.decorations[inst[1]].append(inst[2:3] if opcode == op.OpDecorateId else inst[2:])
        elif opcode in (op.OpMemberDecorate, op.OpMemberDecorateString):
            self.decorations[inst[1], inst[2]].append(inst[3:])
        elif opcode == op.OpGroupDecorate:
            for target in inst[2:]:
                self.decorations[target] += self.decorations[inst[1]]
        elif opcode == op.OpGroupMemberDecorate:
            for target in zip(inst[2::2], inst[3::2], strict=True):
                self.decorations[target] += self.decorations[inst[1]]

    def _opname(self, id):
        return grammar.instruction(self.defined[id][0]).name

    def _storage(self, variable):
        return _enumerant("StorageClass", variable[3])

    def _site(self, target):
        name = "OpType" if isinstance(target, tuple) else self._opname(target)
        if name.startswith("OpType") or name == "OpDecorationGroup":
            return "inner type"
        if name == "OpVariable":
            return "temporary"
        if name.startswith("OpFunction") and name != "OpFunctionCall":
            return "signature"
        return "constant" if "Constant" in name else "code"

    def _describe(self, target, site):
        self._described.add(target)
        for number, *operands in self.decorations.get(target, []):
            name = _enumerant("Decoration", number)
            self.facts.add(Fact(site, name, tuple(operands)))
            if name == "NonUniform" and self.defined[target][0] in _CHAINS + _HANDLES:
                self.facts.add(Fact("use of " + self._root(target), name))

    def _describe_variable(self, inst):
        site = self.variables[inst[2]] = f"{self._storage(inst)} {self.names.get(inst[2], '')!r}"
        self._describe(inst[2], site)
        pending, seen = [(self.defined[inst[1]][3], site + ":")], set()
        while pending:
            id, site = pending.pop()
            type = self.defined[id]
            self._describe(id, site)
            if type[0] == op.OpTypeStruct:
                for index, member in enumerate(type[2:]):
                    self._describe((id, index), f"{site}.{index}")
                    pending.append((member, f"{site}.{index}:"))
            elif type[0] in (op.OpTypeArray, op.OpTypeRuntimeArray):
                pending.append((type[2], site + "[]"))
            elif type[0] == op.OpTypePointer and type[3] not in seen:
                seen.add(type[3])
                pending.append((type[3], site + "*"))

    def _root(self, id):
        """The interface variable that a pointer or a handle comes from."""
        while self.defined[id][0] in _CHAINS + _HANDLES:
            id = self.defined[id][3]
        return self.variables.get(id, "a pointer")

    def _describe_operands(self, inst):
        info = grammar.instruction(inst[0])
        if inst[0] == op.OpBranchConditional and len(inst) > 4:
            self.facts.add(Fact("hint", "branch weights"))
        if any(kind.rstrip("?") in _MASKS for kind in info.operands):
            words = inst[1 + info.has_type + info.has_result :]
            for kind, word in zip(grammar.word_kinds(info.operands, words), words, strict=True):
                for bit, name in grammar.enumeration(kind).names.items() if kind in _MASKS else ():
                    if word & bit:
                        self.facts.add(Fact("hint" if "Control" in kind else kind, name))


class Change(NamedTuple):
    fact: Fact
    before: Declared
    after: Declared
    optimized: bool


class Reason(NamedTuple):
    """It covers a fact at one of `sites` with one of `names`, or any if empty, where it `holds`."""

    text: str
    sites: tuple = ()
    names: tuple = ()
    holds: Callable[[Change], bool] = lambda change: True

    def covers(self, change):
        fact = change.fact
        is_there = not self.sites or fact.site.startswith(self.sites)
        return is_there and (not self.names or fact.name in self.names) and self.holds(change)


def _optimized(change):
    return change.optimized


_IN_FUNCTIONS = ("code", "temporary", "signature", "constant", "inner type")

LOSSES = [
    Reason(
        "No interface variable reaches the type, so nothing outside the shader sees its layout",
        ("inner type",),
    ),
    Reason(
        "RelaxedPrecision only permits; the copy, temporary or operation that had it is gone",
        _IN_FUNCTIONS,
        ("RelaxedPrecision",),
    ),
    Reason(
        "No descriptor is picked at run time, so every invocation uses the same one",
        names=("NonUniform",),
        holds=lambda change: not change.after.picks_descriptor(),
    ),
    Reason(
        "NonUniform means something only on the accesses to a descriptor, which have it",
        ("temporary", "signature", "constant", "use of a pointer", "use of Input", "use of Push"),
        ("NonUniform",),
        lambda change: change.after.has("NonUniform"),
    ),
    Reason(
        "The function was inlined, or the temporary became a value",
        ("signature", "temporary"),
        ("Aliased", "AliasedPointer", "Restrict", "RestrictPointer", "NonWritable", "NonReadable"),
        _optimized,
    ),
    Reason(
        "The function was inlined, and its accesses or their variable say it instead",
        ("signature",),
        ("Coherent", "Volatile", "NoContraction"),
        lambda change: change.optimized and change.after.has(change.fact.name),
    ),
    Reason("The function, loop or branch that had the hint is gone", ("hint",), holds=_optimized),
    Reason(
        "A promise that a driver may ignore, and that import lets go",
        ("code", "signature"),
        ("Uniform", "UniformId", "Alignment", "AlignmentId", "MaxByteOffset", "MaxByteOffsetId"),
    ),
]

# What the output may say in new words, because the input demanded it in others.
RESTATEMENTS = [
    Reason(
        "What an Invariant or precise output depends on is exact",
        ("code",),
        ("NoContraction",),
        lambda change: change.before.has("Invariant", "NoContraction"),
    ),
    Reason(
        "A relaxed variable became values, or relaxed values a variable",
        _IN_FUNCTIONS,
        ("RelaxedPrecision",),
        lambda change: change.before.has("RelaxedPrecision"),
    ),
    Reason(
        "A non-uniform index makes the access that it reaches non-uniform",
        ("use of", "code"),
        ("NonUniform",),
        lambda change: change.before.has("NonUniform"),
    ),
    Reason(
        "An inlined parameter's qualifier is now on the access or on its variable",
        names=("Coherent", "Volatile"),
        holds=lambda change: Fact("signature", change.fact.name) in change.before.facts,
    ),
]


def compare(before, after, optimized):
    """What changed for no reason, as lines; and the reasons for the other changes."""
    before, after = Declared(before), Declared(after)
    unexplained, reasons = [], set()
    for verb, facts, permitted in (
        ("lost", before.facts - after.facts, LOSSES),
        ("gained", after.facts - before.facts, RESTATEMENTS),
    ):
        for fact in sorted(facts):
            change = Change(fact, before, after, optimized)
            reason = next((each for each in permitted if each.covers(change)), None)
            if reason is None:
                operands = "".join(f" {word}" for word in fact.operands)
                unexplained.append(f"{verb} {fact.name}{operands} ({fact.site})")
            else:
                reasons.add(f"{'lost' if verb == 'lost' else 'restated'}: {reason.text}")
    return unexplained, reasons


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-O", action="store_true", help="the modules were optimised")
    parser.add_argument("before", type=Path)
    parser.add_argument("after", type=Path)
    given = parser.parse_args(arguments)
    names = [path.relative_to(given.before) for path in sorted(given.before.rglob("*.spv"))]
    paired = [name for name in names if (given.after / name).exists()]
    tally, failed = Counter(), 0
    for name in paired:
        modules = [(folder / name).read_bytes() for folder in (given.before, given.after)]
        unexplained, reasons = compare(*modules, given.O)
        tally.update(reasons)
        failed += bool(unexplained)
        for line in unexplained:
            print(f"{name}: {line}")
    for reason, count in sorted(tally.items()):
        print(f"{count:6} {reason}")
    missing = len(names) - len(paired)
    print(f"{len(paired)} modules compared, {missing} missing, {failed} with an unexplained change")
    return int(bool(failed or missing or not paired))


if __name__ == "__main__":
    sys.exit(main())
