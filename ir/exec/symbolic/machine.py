"""The `Machine` of one invocation whose inputs are symbols. It is active where `mask` holds.

Whatever has no model here raises `Unsupported`, and so is never proved.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Final

from nirkit.ir.core import flags
from nirkit.ir.core.constructs import Case, Switch
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Constant, Operand, Symbol
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.steering import Suspending
from nirkit.ir.exec.symbolic.domain import TermDomain, Value
from nirkit.ir.exec.symbolic.liberties import Liberties
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Condition
from nirkit.ir.exec.symbolic.memory import Memory
from nirkit.ir.exec.symbolic.places import Pointer, Private, described
from nirkit.ir.exec.symbolic.terms import CALL, CONST, Node, in_order
from nirkit.ir.ops.alu.table import FIELDS, RANGED, SHIFTS
from nirkit.ir.ops.domain import Bits, apply
from nirkit.ir.ops.indices import MEM_MODES
from nirkit.ir.ops.machine import Vector

# These ask about NaN and infinity, so they never mean anything over the reals.
_CLASSIFYING: Final = frozenset("fisnan fisinf ford funord ford32 funord32".split())
# SPIR-V leaves these undefined for reversed bounds.
_BOUNDS: Final[dict[str, Callable[[Bits, Bits, Bits], Bits]]] = {
    "uclamp": lambda _, low, high: high < low,
    "iclamp": lambda _, low, high: high.signed_less(low),
    "fclamp": lambda _, low, high: high.as_float() < low.as_float(),
    "fsmoothstep": lambda low, high, _: ~(low.as_float() < high.as_float()),
}
_COMPOSITES: Final = ("OpConstantComposite", "OpSpecConstantComposite")
_STEP_COST: Final = 2


@dataclass
class State:
    """All that running changes. Each condition is one on the inputs."""

    memory: Memory
    mask: Condition = TRUE
    cells: dict[Hashable, Value] = field(default_factory=dict)
    discarded: Condition = FALSE
    unreachable: Condition = FALSE
    misbehaves: Condition = FALSE  # it may do something undefined, or never end
    unsure: Condition = FALSE  # an undefined value decides a branch or an address
    liberties: int = 0  # those that no result carries: in tests, addresses and a loop's values
    # Where a `restrict` declaration holds an address. Its promise lasts for its own scope only.
    unaliased: dict[tuple[str, Node], Condition] = field(default_factory=dict)

    def copy(self) -> State:
        memory, unaliased = self.memory.copy(), dict(self.unaliased)
        return replace(self, memory=memory, cells=dict(self.cells), unaliased=unaliased)


class Invocation(Suspending):
    """`inexact` is the domain of inexact arithmetic. The changed shader is given the `first`."""

    def __init__(
        self, shader: Shader, stage: str, inexact: TermDomain, first: Invocation | None
    ) -> None:
        self.shader, self.stage = shader, stage
        self.terms, self.logic = inexact.terms, inexact.logic
        self.values = TermDomain(self.terms, flags.EXACT)
        self.domain: Any = self.values
        self._inexact = inexact
        self.fenced = _fenced_modes(shader)
        self._first = first
        self.liberties: Liberties = first.liberties if first else Liberties(self.terms)
        self._strict: dict[int, TermDomain] = {}  # by their demands
        self._bounded: set[Hashable] = set()  # the operations of `_BOUNDS` that it has run
        self._controls = FloatControls(shader)
        if self._controls.nonstandard:
            raise Unsupported("float controls that change rounding or denormals")
        self.state = State(Memory(self.values))
        self.levels = 0  # a bit for each loop that is being proved by induction
        self.relaxed: dict[Node, bool] = {}  # for each result, whether some twin was relaxed
        self._made_narrow = 0  # the liberties with the results of relaxed arithmetic
        self._arguments: list[Any] = []
        self.locals: dict[Any, Pointer] = {}

    def __getattr__(self, name: str) -> Any:
        raise Unsupported(f"an operation that needs the machine's {name}")

    def unsupported(self, what: str) -> Exception:
        return Unsupported(what)

    def lane(self, value: Value) -> Bits:
        return Bits(self.domain, value, value.node.bits)

    def undefined(self, bits: int) -> Bits:
        return self.lane(self.values.undefined(bits))

    def compute(self, op: Opcode, sources: Sequence[Vector], alu: Alu | None = None) -> Vector:
        bits = alu.flags.bits if alu else 0
        sizes = [source[0].bits for source in sources] + [op.result_bits]
        demands = bits & flags.STRICT | (~bits & flags.ALLOWED if bits & flags.EXACT else 0)
        if any(self._controls.preserving & size for size in sizes):
            demands |= flags.PRESERVE
        domain: Any = self._demanding(demands) if demands else self._inexact
        if op.name in _CLASSIFYING or not demands and op.result_type == "any":
            domain = self.values
        domain.selects_floats = op.result_type == "float"
        is_relaxed = bits & flags.RELAXED != 0
        operands = [
            [Bits(domain, self._operand(lane.term, type, is_relaxed), lane.bits) for lane in source]
            for source, type in zip(sources, op.source_types, strict=True)
        ]
        if op.commutative and not op.result_size:
            for at, pair in enumerate(zip(*operands[:2], strict=True)):
                operands[0][at], operands[1][at] = sorted(pair, key=lambda lane: lane.term.node.id)
        results = [lane.as_bits().term for lane in apply(op, operands)]
        if op.undefined or bits & flags.PROMISES or op in FIELDS or op.name in _BOUNDS:
            lanes = zip(results, zip(*operands, strict=True), strict=True)
            results = [self._promised(op, bits, result, lane) for result, lane in lanes]
        if op.result_type != "any":
            results = [self._with_precision(each, is_relaxed) for each in results]
        return [self.lane(result) for result in results]

    def _operand(self, value: Value, type: str, is_relaxed: bool) -> Value:
        """The second shader may regroup relaxed arithmetic: only what enters and leaves counts."""
        if type in ("int", "uint"):
            self.state.liberties |= self.liberties.rounded_bits(value)
        if not is_relaxed:
            return value
        own = self.liberties.narrowing(value.node)
        inner = own & self._made_narrow if self._first else 0
        return value._replace(relaxed=(value.relaxed | own) & ~inner)

    def _with_precision(self, result: Value, is_relaxed: bool) -> Value:
        """A comparison is as relaxed as its operands. What it then chooses between is not."""
        node = result.node
        if node.bits == 1:
            self.state.liberties |= result.relaxed
            return result._replace(relaxed=0, narrow=FALSE)
        if node.op != CONST:
            self.relaxed[node] = self.relaxed.get(node) or is_relaxed
        if not is_relaxed:
            return result
        self._made_narrow |= self.liberties.narrowing(node) & ~result.relaxed
        return self.liberties.narrowed(result)

    def _demanding(self, demands: int) -> TermDomain:
        if demands not in self._strict:
            domain = self._strict[demands] = TermDomain(self.terms, demands, self._inexact)
            if self._first is not None:
                implied = [each for each in self._first._strict if not each & ~demands]
                domain.weaker = sorted(implied, key=int.bit_count, reverse=True)
        return self._strict[demands]

    def _promised(self, op: Opcode, bits: int, result: Value, operands: Sequence[Bits]) -> Value:
        """Note where one lane of an operation is undefined."""
        if op.undefined:
            self.misbehave_if(op.undefined.holds(*operands).term.node.data)
        nodes = tuple(operand.term.node for operand in operands)
        for promise in (flags.NO_SIGNED_WRAP, flags.NO_UNSIGNED_WRAP):
            if bits & promise:
                ordered = in_order(nodes) if op.commutative else nodes
                self.misbehave_if(self.terms.atom(CALL, ordered, ("wraps", op.name, promise)))
        if bits & flags.IN_RANGE and op in RANGED:
            a, b = operands
            broken = ~(b < a.bits) if op in SHIFTS else a.signed_less(0) | b.signed_less(0)
        elif op in FIELDS:
            size, (offset, count) = operands[0].bits, operands[-2:]
            broken = ~((offset < size + 1) & (count < size + 1) & (offset + count < size + 1))
        elif op.name in _BOUNDS and self._is_new(op, nodes):
            broken = _BOUNDS[op.name](*operands)
        else:
            return result
        return result._replace(undefined=self.logic.or_(result.undefined, broken.term.node.data))

    def _is_new(self, op: Opcode, nodes: tuple[Node, ...]) -> bool:
        """Real shaders rely on the formula for reversed bounds. The second may not add a use."""
        self._bounded.add(key := (op, nodes[:2] if op.name == "fsmoothstep" else nodes[1:]))
        return self._first is not None and key not in self._first._bounded

    def misbehave_if(self, condition: Condition) -> None:
        state = self.state
        state.misbehaves = self.logic.or_(state.misbehaves, self.logic.and_(state.mask, condition))

    def decided(self, lane: Bits) -> Node:
        """The term of a value that decides a branch or an address."""
        state, value = self.state, lane.term
        state.unsure = self.logic.or_(state.unsure, self.logic.and_(state.mask, value.undefined))
        state.liberties |= value.relaxed | self.liberties.rounded_bits(value)
        node: Node = value.node
        return node

    def holds(self, condition: Bits) -> Condition:
        """Where it is active, and the value is not 0."""
        node = self.decided(condition if condition.bits == 1 else ~condition.equals(0))
        return self.logic.and_(self.state.mask, node.data)

    def symbol(self, symbol: Symbol) -> Vector:
        return [self.lane(self.scalar_of(symbol, [n])) for n in range(symbol.type.components)]

    def scalar_of(self, operand: Operand, path: Sequence[int]) -> Value:
        """One scalar within a constant. A specialisation constant may have any value."""
        assert isinstance(operand, (Constant, Symbol))
        is_composite = isinstance(operand, Constant) or operand.op in _COMPOSITES
        parts = operand.parts if isinstance(operand, Constant) else operand.operands
        if is_composite and parts:
            return self.scalar_of(parts[path[0]], path[1:])
        type = operand.type
        for index in path:
            type = type if type.components == 1 else type.child(index)
        lane = path[-1] if path and operand.type.components != 1 else 0
        if isinstance(operand, Constant):
            return self.values.integer(operand.values[lane] if operand.values else 0, type.bit_size)
        if operand.op == "OpUndef":
            return self.values.undefined(type.bit_size)
        name = ("specialised", described(operand), *([] if type is operand.type else path))
        return Value(self.terms.make(CALL, (), type.bit_size, name))

    @property
    def anyone(self) -> bool:
        return self.state.mask != FALSE

    def suspend(self, unless: Bits | None = None) -> Condition:
        staying = FALSE if unless is None else self.holds(unless)
        waiting, self.state.mask = self.logic.without(self.state.mask, staying), staying
        return waiting

    def suspend_by_case(self, selector: Bits, switch: Switch) -> dict[Case, Condition]:
        entering = dict.fromkeys(switch.cases, FALSE)
        for case in switch.cases:
            for literal in case.literals:
                entering[case] = self.logic.or_(
                    entering[case], self.holds(selector.equals(literal))
                )
        rest = self.suspend()
        for taken in entering.values():
            rest = self.logic.without(rest, taken)
        default = next(case for case in switch.cases if case.is_default)
        entering[default] = self.logic.or_(entering[default], rest)
        return entering

    def resume(self, waiting: Condition) -> None:
        self.state.mask = self.logic.or_(self.state.mask, waiting)

    def merged(self, new: Vector | Pointer, old: Vector | Pointer) -> Vector | Pointer:
        if isinstance(new, Pointer) or isinstance(old, Pointer):
            if new != old and self.state.mask != TRUE:
                raise Unsupported("a pointer that depends on when a loop is left")
            return new
        mask, either = self.state.mask, self.values.either
        return [self.lane(either(mask, a.term, b.term)) for a, b in zip(new, old, strict=True)]

    def spend(self, steps: int) -> None:
        self.terms.budget.spend(_STEP_COST * steps)

    @contextmanager
    def frame(self, arguments: list[Any]) -> Iterator[None]:
        caller = self._arguments, self.locals
        self._arguments, self.locals = arguments, {}
        try:
            yield
        finally:
            spaces = [pointer.space for pointer in self.locals.values()]
            self._arguments, self.locals = caller
        cells = self.state.cells
        for key in [key for key in cells if _is_in(key, spaces)] if spaces else ():
            del cells[key]

    def argument(self, index: int) -> Any:
        return self._arguments[index]

    def undefined_if(self, condition: Bits, what: str) -> None:
        state, stopped = self.state, self.holds(condition)
        state.unreachable = self.logic.or_(state.unreachable, stopped)
        state.mask = self.logic.without(state.mask, stopped)

    def demote(self, condition: Bits) -> None:
        self.state.discarded = self.logic.or_(self.state.discarded, self.holds(condition))

    def terminate(self, condition: Bits) -> None:
        self.demote(condition)
        self.state.mask = self.logic.without(self.state.mask, self.holds(condition))


def _fenced_modes(shader: Shader) -> int:
    fenced = 0
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic):
                fenced |= instr[MEM_MODES]
    return fenced


def _is_in(key: Any, spaces: list[Any]) -> bool:
    return isinstance(key[0], Private) and key[0] in spaces
