"""LLVM IR as text: values, blocks, variables and functions.

The text keeps to what every LLVM from 14 on reads, so pointers have types. Variables are stack
slots, which LLVM turns into phis. Whatever is computed from the launch alone is written into the
entry block, once: the range checks in a loop would keep LLVM from moving it there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Final

# A function that is called more often than this is compiled once, and not at each call.
_MOST_INLINED_CALLS: Final = 4


@dataclass(eq=False, slots=True)
class Term:
    """An operand: one `scalar` for the whole gang, or with `lanes` one for each invocation."""

    text: str
    scalar: str
    lanes: int = 0
    fixed: bool = False  # the same throughout a launch
    known: tuple[int, ...] | None = None  # an integer constant's value, in each lane if it varies
    # An integer that is a scalar plus a constant for each lane. Such offsets need no gather.
    ramp: tuple[Term, tuple[int, ...]] | None = None
    twin: Term | None = None  # the float that these are the bits of, or the reverse

    @property
    def type(self) -> str:
        return vector_type(self.scalar, self.lanes)

    @property
    def typed(self) -> str:
        return f"{self.type} {self.text}"


def vector_type(scalar: str, lanes: int) -> str:
    return f"<{lanes} x {scalar}>" if lanes else scalar


def constant(values: Sequence[int], bits: int) -> Term:
    """An integer: one value for the gang, or one for each lane."""
    known = tuple(int(value) % (1 << bits) for value in values)
    if len(set(known)) == 1:
        return Term(str(known[0]), f"i{bits}", 0, True, known[:1])
    text = f"<{', '.join(f'i{bits} {value}' for value in known)}>"
    return Term(text, f"i{bits}", len(known), True, known, (constant([0], bits), known))


@dataclass(eq=False)
class BasicBlock:
    label: str
    lines: list[str] = field(default_factory=list)
    successors: list[BasicBlock] = field(default_factory=list)


class _Function:
    def __init__(self) -> None:
        self.entry = BasicBlock("entry")
        self.blocks = [BasicBlock("start")]
        self.hoisted: dict[str, Term] = {}
        self.available: dict[str, Term] = {}  # computed on every path to here
        self.variables: list[Term] = []

    def text(self) -> str:
        slots = [f"{variable.text} = alloca {variable.type}" for variable in self.variables]
        entry = BasicBlock("entry", [*slots, *self.entry.lines, "br label %start"])
        return "".join(
            f"{block.label}:\n  " + "\n  ".join(block.lines) + "\n"
            for block in (entry, *self.blocks)
        )


@dataclass
class _Helper:
    name: str
    signature: str = ""
    body: str = ""
    results: list[Term] = field(default_factory=list)
    calls: int = 0

    @property
    def type(self) -> str:
        return f"{{{', '.join(result.type for result in self.results)}}}"


class LlvmCode:
    """A module that is being written, and the place in it."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.function = _Function()
        self.values: dict[str, Term] = {}  # by name, but for the fixed ones
        self._globals: dict[str, None] = {}
        self._helpers: dict[object, _Helper] = {}
        self._count = 0

    def name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def declare(self, line: str) -> None:
        self._globals[line] = None

    def line(self, text: str) -> None:
        self.function.blocks[-1].lines.append(text)

    def effect(self, scalar: str, lanes: int, text: str) -> Term:
        """The result of an instruction that must run here, and each time."""
        term = Term(self.name("%v"), scalar, lanes)
        self.values[term.text] = term
        self.line(f"{term.text} = {text}")
        return term

    def pure(self, scalar: str, lanes: int, text: str, *operands: Term) -> Term:
        """The result of one that is harmless anywhere, and depends on `operands` alone."""
        function = self.function
        if all(operand.fixed for operand in operands):
            if text not in function.hoisted:
                function.hoisted[text] = term = Term(self.name("%k"), scalar, lanes, True)
                function.entry.lines.append(f"{term.text} = {text}")
            return function.hoisted[text]
        if text not in function.available:
            function.available[text] = self.effect(scalar, lanes, text)
        return function.available[text]

    def call(self, name: str, scalar: str, lanes: int, *arguments: Term) -> str:
        """Declare a function of LLVM's or of C's, and give the instruction that calls it."""
        result = vector_type(scalar, lanes)
        self.declare(f"declare {result} @{name}({', '.join(each.type for each in arguments)})")
        return f"call {result} @{name}({', '.join(each.typed for each in arguments)})"

    def cast(self, how: str, term: Term, scalar: str) -> Term:
        text = f"{how} {term.typed} to {vector_type(scalar, term.lanes)}"
        return self.pure(scalar, term.lanes, text, term)

    # Lanes.

    def spread(self, term: Term) -> Term:
        """As a vector."""
        if term.lanes:
            return term
        type = vector_type(term.scalar, self.lanes)
        text = f"insertelement {type} undef, {term.typed}, i32 0"
        first = self.pure(term.scalar, self.lanes, text, term)
        text = f"shufflevector {first.typed}, {type} undef, <{self.lanes} x i32> zeroinitializer"
        return self.pure(term.scalar, self.lanes, text, first)

    def alike(self, *terms: Term) -> list[Term]:
        """All as vectors, if any is one."""
        varies = any(term.lanes for term in terms)
        return [self.spread(term) if varies else term for term in terms]

    def lane(self, term: Term, index: Term) -> Term:
        if not term.lanes:
            return term
        return self.pure(term.scalar, 0, f"extractelement {term.typed}, {index.typed}", term, index)

    def shuffle(self, first: Term, second: Term, order: Sequence[int]) -> Term:
        picks = f"<{len(order)} x i32> <{', '.join(f'i32 {index}' for index in order)}>"
        text = f"shufflevector {first.typed}, {second.typed}, {picks}"
        return self.pure(first.scalar, len(order), text, first, second)

    def lane_bits(self, mask: Term) -> Term:
        """One integer, with a bit for each lane."""
        mask, type = self.spread(mask), f"i{self.lanes}"
        return self.pure(type, 0, f"bitcast {mask.typed} to {type}", mask)

    def any(self, mask: Term) -> Term:
        if mask.known is not None:
            return constant([max(mask.known)], 1)
        if not mask.lanes:
            return mask
        bits = self.lane_bits(mask)
        return self.pure("i1", 0, f"icmp ne {bits.typed}, 0", bits)

    def end_lane(self, bits: Term, last: bool = False) -> Term:
        """The first or last lane that is set in `lane_bits`; some lane, if none is."""
        name = f"llvm.{'ctlz' if last else 'cttz'}.{bits.scalar}"
        zeros = self.pure(bits.scalar, 0, self.call(name, bits.scalar, 0, bits, FALSE), bits)
        count = self.pure(bits.scalar, 0, f"and {zeros.typed}, {self.lanes - 1}", zeros)
        return self.pure(bits.scalar, 0, f"xor {count.typed}, {(self.lanes - 1) * last}", count)

    # Variables.

    def variable(self, scalar: str, varying: bool) -> Term:
        variable = Term(self.name("%s"), scalar, self.lanes * varying)
        self.function.variables.append(variable)
        return variable

    def holding(self, value: Term, varying: bool = False) -> Term:
        """A new variable, set to `value`."""
        variable = self.variable(value.scalar, varying or value.lanes > 0)
        self.set(variable, value)
        return variable

    def get(self, variable: Term) -> Term:
        text = f"load {variable.type}, {variable.type}* {variable.text}"
        return self.effect(variable.scalar, variable.lanes, text)

    def set(self, variable: Term, value: Term) -> None:
        value = self.spread(value) if variable.lanes else value
        self.line(f"store {value.typed}, {variable.type}* {variable.text}")

    def clear(self, variable: Term) -> None:
        self.set(variable, replace(variable, text="zeroinitializer"))

    def set_lane(self, variable: Term, index: Term, value: Term) -> None:
        text = f"insertelement {self.get(variable).typed}, {value.typed}, {index.typed}"
        self.set(variable, self.effect(variable.scalar, variable.lanes, text))

    # Control flow.

    def block(self, name: str) -> BasicBlock:
        return BasicBlock(self.name(name))

    def start(self, block: BasicBlock, available: dict[str, Term] | None = None) -> None:
        """Go on in `block`. `available` is that of a place on every path to it."""
        self.function.blocks.append(block)
        self.function.available = {} if available is None else available

    def jump(self, target: BasicBlock) -> None:
        self.line(f"br label %{target.label}")
        self.function.blocks[-1].successors.append(target)

    def branch(self, test: Term, yes: BasicBlock, no: BasicBlock, rare: bool = False) -> None:
        self.line(f"br {test.typed}, label %{yes.label}, label %{no.label}" + ", !prof !0" * rare)
        self.function.blocks[-1].successors += (yes, no)

    @contextmanager
    def when(self, test: Term, rare: bool = False) -> Iterator[None]:
        if test.known == (1,):
            yield
            return
        inside, after, available = self.block("when"), self.block("after"), self.function.available
        self.branch(test, inside, after, rare)
        self.start(inside, dict(available))
        yield
        self.jump(after)
        self.start(after, available)

    def leave_for(self, target: BasicBlock) -> None:
        """Jump, where more will be written that nothing can reach."""
        self.jump(target)
        self.start(self.block("unreached"))

    @contextmanager
    def looping(self) -> Iterator[Callable[[Term], None]]:
        """Repeat for ever. It gives a function that ends the loop unless its argument holds."""
        head, after, available = self.block("loop"), self.block("after"), self.function.available

        def go_on_if(test: Term) -> None:
            rest = self.block("more")
            self.branch(test, rest, after)
            self.start(rest, self.function.available)

        self.jump(head)
        self.start(head, dict(available))
        yield go_on_if
        self.jump(head)
        self.start(after, available)

    @contextmanager
    def counting(self, first: Term, end: Term) -> Iterator[Term]:
        counter = self.holding(first)
        with self.looping() as go_on_if:
            index = self.get(counter)
            go_on_if(self.effect("i1", 0, f"icmp ult {index.typed}, {end.text}"))
            yield index
            self.set(counter, self.effect(index.scalar, 0, f"add {index.typed}, 1"))

    @contextmanager
    def each_lane(self, mask: Term) -> Iterator[Term]:
        """Repeat for the number of each lane that is set, in order."""
        left = self.holding(self.lane_bits(mask))
        with self.looping() as go_on_if:
            bits = self.get(left)
            go_on_if(self.effect("i1", 0, f"icmp ne {bits.typed}, 0"))
            yield self.end_lane(bits)
            below = self.effect(bits.scalar, 0, f"sub {bits.typed}, 1")
            self.set(left, self.effect(bits.scalar, 0, f"and {bits.typed}, {below.text}"))

    # Functions.

    def outlined(
        self, name: str, key: object, arguments: Sequence[Term], write: Callable[..., list[Term]]
    ) -> list[Term]:
        """Call a function, which `write` writes once for each key and types of arguments."""
        key = (name, key, *[argument.type for argument in arguments])
        if key not in self._helpers:
            self._helpers[key] = self._write_helper(self.name(f"nirkit.{name}."), arguments, write)
        helper = self._helpers[key]
        helper.calls += 1
        listed = ", ".join(argument.typed for argument in arguments)
        whole = self.effect(helper.type, 0, f"call fastcc {helper.type} @{helper.name}({listed})")
        return [
            self.effect(result.scalar, result.lanes, f"extractvalue {whole.typed}, {index}")
            for index, result in enumerate(helper.results)
        ]

    def _write_helper(
        self, name: str, arguments: Sequence[Term], write: Callable[..., list[Term]]
    ) -> _Helper:
        caller, self.function = self.function, _Function()
        parameters = [Term(self.name("%p"), each.scalar, each.lanes) for each in arguments]
        helper = _Helper(name, ", ".join(parameter.typed for parameter in parameters))
        helper.results = write(*parameters)
        whole = Term("undef", helper.type)
        for index, result in enumerate(helper.results):
            text = f"insertvalue {whole.typed}, {result.typed}, {index}"
            whole = self.effect(helper.type, 0, text)
        self.line(f"ret {whole.typed}")
        helper.body, self.function = self.function.text(), caller
        return helper

    def text(self, signature: str) -> str:
        """The whole module, with the function that was being written under `signature`."""
        parts = [f"define {signature} nounwind {{\n{self.function.text()}}}\n"]
        for helper in self._helpers.values():
            is_inlined = helper.results and helper.calls <= _MOST_INLINED_CALLS
            parts.append(
                f"define internal fastcc {helper.type} @{helper.name}({helper.signature}) nounwind "
                f"{'alwaysinline' if is_inlined else 'noinline'} {{\n{helper.body}}}\n"
            )
        rare = '!0 = !{!"branch_weights", i32 1, i32 100000}'
        return "\n".join([*parts, *self._globals, rare, ""])


FALSE: Final = constant([0], 1)
TRUE: Final = constant([1], 1)
