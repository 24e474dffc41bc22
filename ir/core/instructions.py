"""The kinds of instruction that do the work. Phis and jumps are in `graph`."""

from __future__ import annotations

from typing import Final, TypeVar

from nirkit.ir.core.access import PLAIN, Access
from nirkit.ir.core.debug import Home
from nirkit.ir.core.graph import IDENTITY, Instr, Record, Src
from nirkit.ir.core.index import Index
from nirkit.ir.core.modes import GLOBAL, TEMPORARY
from nirkit.ir.core.op_info import STORES, OpInfo
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import Decoration, Member, Numeric, Operand, Struct, Symbol, Type

T = TypeVar("T")

DEREF_VAR: Final = 0
DEREF_STRUCT: Final = 1
DEREF_ARRAY: Final = 2  # of an array, of a matrix's columns or of a vector's lanes
DEREF_WILDCARD: Final = 3
DEREF_CAST: Final = 4
DEREF_PTR_AS_ARRAY: Final = 5

NO_INDICES: Final[dict[str, str]] = {}
# The opaque instructions whose operands start with the name of a set.
EXTENDED_INSTRUCTIONS: Final = ("OpExtInst", "OpExtInstWithForwardRefsKHR")
_NO_CALLEES: Final[list[Function]] = []


class Alu(Instr):
    def __init__(self, op: Opcode, bit_size: int, components: int) -> None:
        super().__init__(bit_size, components)
        self.op = op

    def operand_bit_size(self) -> int:
        """The size that the opcode's unsized operands have here."""
        bits = self.op.source_bits
        for position in range(min(len(self.srcs), len(bits))):
            if bits[position] == 0:
                return self.srcs[position].value.bit_size
        return self.bit_size

    def copied_lane(self, lane: int) -> tuple[Instr, int] | None:
        if not self.srcs or not self.op.is_move:
            return None
        if len(self.srcs) == 1:
            return self.srcs[0].value, self.srcs[0].swizzle[lane]
        return self.srcs[lane].value, self.srcs[lane].swizzle[0]

    def blank_copy(self) -> Instr:
        return Alu(self.op, self.bit_size, self.components)


class Const(Instr):
    """The raw, unsigned bits of each lane. A 1-bit true is 1."""

    def __init__(self, bit_size: int, values: tuple[int, ...]) -> None:
        super().__init__(bit_size, len(values))
        self.values = values

    def blank_copy(self) -> Instr:
        return Const(self.bit_size, self.values)


class Undef(Instr):
    def blank_copy(self) -> Instr:
        return Undef(self.bit_size, self.components)


class LoadSymbol(Instr):
    """The value of a scalar or vector specialisation constant, or of an expression of them."""

    def __init__(self, symbol: Symbol) -> None:
        super().__init__(symbol.type.bit_size, symbol.type.components)
        self.symbol = symbol

    def blank_copy(self) -> Instr:
        return LoadSymbol(self.symbol)


class Deref(Instr):
    """A pointer. The first source is its parent; a second one is a dynamic index.

    `index` is the member's number, or an element's when there is no second source. `variable` is
    set on a `DEREF_VAR` only. A deref never enters a phi or a select.
    """

    def __init__(self, kind: int, mode: int, type: Type) -> None:
        super().__init__(64 if mode == GLOBAL else 32, 1)
        self.kind = kind
        self.mode = mode
        self.type = type
        self.variable: Variable | None = None
        self.index = 0
        self.indices = NO_INDICES  # of a cast: ptr_stride, align_mul, align_offset, unless 0

    def __getitem__(self, index: Index[T]) -> T:
        return index.of(self.indices)

    @property
    def parent(self) -> Deref | None:
        """None for a variable, and for a cast of something that is not a deref."""
        value = self.srcs[0].value if self.srcs else None
        return value if isinstance(value, Deref) else None

    @property
    def member(self) -> Member | None:
        parent = self.parent
        if self.kind == DEREF_STRUCT and parent is not None and isinstance(parent.type, Struct):
            return parent.type.members[self.index]
        return None

    def constant_index(self) -> int:
        """The member or element, as an unsigned number; -1 if it is dynamic or a wildcard."""
        if len(self.srcs) < 2:
            return -1 if self.kind == DEREF_WILDCARD else self.index
        index = self.srcs[1].value
        return index.values[0] if isinstance(index, Const) else -1

    def is_lane(self) -> bool:
        """Whether it points at one lane of a vector."""
        parent = self.parent
        return self.kind == DEREF_ARRAY and parent is not None and isinstance(parent.type, Numeric)

    def qualifiers(self) -> int:
        """The access bits of the variable and the members on the way."""
        bits = 0
        step: Deref | None = self
        while step is not None:
            declaration = step.member if step.kind == DEREF_STRUCT else step.variable
            if declaration is not None:
                bits |= declaration.access
            step = step.parent
        return bits

    def root(self) -> Deref:
        """The variable or the nearest cast that the path starts from."""
        deref = self
        while deref.kind != DEREF_CAST:
            parent = deref.parent
            if parent is None:
                break
            deref = parent
        return deref

    def path(self) -> list[Deref]:
        """From `root()` to this deref."""
        steps = [self]
        while steps[-1].kind != DEREF_CAST:
            parent = steps[-1].parent
            if parent is None:
                break
            steps.append(parent)
        steps.reverse()
        return steps

    def blank_copy(self) -> Instr:
        twin = Deref(self.kind, self.mode, self.type)
        twin.bit_size = self.bit_size
        twin.components = self.components
        twin.variable = self.variable
        twin.index = self.index
        twin.indices = self.indices
        return twin


class Intrinsic(Instr):
    """`indices` holds the named constants as they print, but for `access` and `wrmask`.

    Read one as `instr[BASE]`. One that prints without `=`, such as `xfb()`, has an empty value. The
    dict may be shared: replace it, never edit it.
    """

    def __init__(self, info: OpInfo, bit_size: int = 0, components: int = 0) -> None:
        super().__init__(bit_size, components)
        self.info = info
        self.access: Access = PLAIN
        self.source_access: Access = PLAIN  # of a copy, whose `access` is to its target
        self.write_mask = 0
        self.indices = NO_INDICES

    def deref(self, position: int = 0) -> Deref:
        value = self.srcs[position].value
        assert isinstance(value, Deref)
        return value

    def __getitem__(self, index: Index[T]) -> T:
        return index.of(self.indices)

    def remove(self) -> None:
        """A write to a variable of the source leaves records of what it wrote."""
        target = self.srcs[0].value if self.info.traits & STORES and self.srcs else None
        if isinstance(target, Deref) and target.mode & TEMPORARY:
            root = target.root()
            variable = root.variable
            if variable is None:
                for watch in root.srcs[0].value.take_watches() if root.srcs else []:
                    watch.value = None  # what a parameter points to is out of date
            elif variable.homes:
                self.block.add_records(write_records(target, self), self.prev)
                variable.homes = tuple(
                    [Home(home.variable, home.type, home.path, True) for home in variable.homes]
                )
        self.erase()

    def blank_copy(self) -> Instr:
        twin = Intrinsic(self.info, self.bit_size, self.components)
        twin.access = self.access
        twin.source_access = self.source_access
        twin.write_mask = self.write_mask
        twin.indices = self.indices
        return twin


class Tex(Instr):
    """A texture operation, with Mesa's name for `op` and for the role of each source.

    `dest_type` is "float32", "int32" and so on. `indices` holds the numbered fields
    (`gather_component`, `texture`, `sampler`), and `dim` Mesa's closing dimension, if it has one.
    """

    def __init__(self, op: str, dest_type: str, bit_size: int, components: int) -> None:
        super().__init__(bit_size, components)
        self.op = op
        self.dest_type = dest_type
        self.roles: list[str] = []
        self.indices = NO_INDICES
        self.dim = ""
        self.access: Access = PLAIN

    def __getitem__(self, index: Index[T]) -> T:
        return index.of(self.indices)

    def add_role(self, role: str, value: Instr) -> None:
        self.roles.append(role)
        self.add_src(value)

    def source(self, role: str) -> Src | None:
        return self.srcs[self.roles.index(role)] if role in self.roles else None

    def blank_copy(self) -> Instr:
        twin = Tex(self.op, self.dest_type, self.bit_size, self.components)
        twin.roles = list(self.roles)
        twin.indices = self.indices
        twin.dim = self.dim
        twin.access = self.access
        return twin


class Call(Instr):
    """Its sources are the arguments. It has a value if the callee `returns_value`."""

    def __init__(self, callee: Function) -> None:
        result = callee.result
        if result is None or result.components == 0:
            super().__init__(0, 0)
        else:
            super().__init__(result.bit_size, result.components)
        self.callee = callee

    def blank_copy(self) -> Instr:
        return Call(self.callee)


class SourceOperand(Operand):
    """Stands for an opaque instruction's next source, as a SPIR-V value of this type.

    For a `Pointer` the source is a deref, which escapes, or an address. A handle or an aggregate
    is passed as a deref too, and read from there. A texture paired with a separate sampler takes
    two sources, which `paired` says.
    """

    def __init__(self, type: Type, paired: bool = False) -> None:
        self.type = type
        self.paired = paired


class Callback(Operand):
    """A function that an opaque instruction may call any number of times, in any order."""

    def __init__(self, function: Function) -> None:
        self.function = function


class Opaque(Instr):
    """A SPIR-V instruction that the IR has no model for. It may do anything, unless `pure`.

    `op` is its name in the grammar; for "OpExtInst" the operands start with the set's name and the
    instruction's number. An aggregate result is stored through one more source, the last.
    """

    def __init__(self, op: str, operands: list[Operand], result_type: Type | None) -> None:
        if result_type is None:
            super().__init__(0, 0)
        else:
            super().__init__(result_type.bit_size, result_type.components)
        self.op = op
        self.operands = operands
        self.result_type = result_type
        self.decorations: list[Decoration] = []
        self.access: Access = PLAIN  # beyond what its operands say
        self.pure = False  # it writes nothing but its result, so it may go when that is unused

    def blank_copy(self) -> Instr:
        twin = Opaque(self.op, self.operands, self.result_type)
        twin.decorations = self.decorations
        twin.pure = self.pure
        twin.access = self.access
        return twin


def place_records(place: Deref) -> list[Record]:
    """An empty record for each variable of the source that lives at this place.

    It has no type unless it is just this scalar or vector: a dynamic index widens it.
    """
    steps = place.path()
    variable = steps[0].variable
    if variable is None or not variable.homes:
        return []
    path: list[int] = []
    for step in steps[1:]:
        if not 0 <= step.constant_index() < steps[len(path)].type.length:
            break
        path.append(step.constant_index())
    type = place.type if len(path) == len(steps) - 1 and isinstance(place.type, Numeric) else None
    return [
        Record(home.variable, home.path + tuple(path), type)
        if home.type is variable.type
        else Record(home.variable, home.path, None)
        for home in variable.homes
    ]


def write_records(target: Deref, write: Instr) -> list[Record]:
    """What a debugger should show after `write`. Only a store says what it wrote."""
    records = place_records(target)
    if not isinstance(write, Intrinsic) or not write.write_mask:
        return records
    value = write.srcs[1].value
    lanes = IDENTITY[value.components]
    found: list[Record] = []
    for record in records:
        if record.type is None:
            found.append(record)
        elif write.write_mask == (1 << len(lanes)) - 1:
            found.append(record.showing(value, lanes))
        else:
            for lane in [lane for lane in lanes if write.write_mask >> lane & 1]:
                part = Record(record.variable, (*record.path, lane), record.type.child(lane))
                found.append(part.showing(value, (lane,)))
    return found


def callees(instr: Instr) -> list[Function]:
    """The edges of the call graph: a call's callee, or an opaque instruction's callbacks."""
    if isinstance(instr, Call):
        return [instr.callee]
    if isinstance(instr, Opaque):
        return [each.function for each in instr.operands if isinstance(each, Callback)]
    return _NO_CALLEES
