"""The code of one function, and the SPIR-V ID for any lanes of its values.

Constants, moves and vectors give no code where they stand. A user asks for some lanes as some type,
and gets the cheapest extract, shuffle, insert, construct or bitcast that makes them, once for as
long as it dominates. A *lane* here is one number: 16 times its value's `mark`, plus its index.
"""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.float_modes import state_fast_math
from nirkit.backend.spirv.module import ModuleWriter
from nirkit.backend.spirv.words import (
    write,
)
from nirkit.ir.core import flags
from nirkit.ir.core.graph import IDENTITY, Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, LoadSymbol, Undef
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import BOOL, VOID, Numeric, OpaqueType, Pointer, Type, numeric
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import (
    Inference,
    is_flexible,
    is_integer,
    is_move,
    kind_of,
    vector_of,
)

_GLSL: Final = grammar.extended_set(grammar.GLSL_STD_450).numbers
Key = tuple[int, ...]


class Column:
    """A value that is a column of a matrix, whose ID is known once that has been written."""

    def __init__(self, matrix: list[Instr], index: int) -> None:
        self.matrix = matrix
        self.index = index


class Code:
    """The SPIR-V of one function, as it is being written."""

    def __init__(self, module: ModuleWriter, function: Function) -> None:
        self.module = module
        self.function = function
        self.inference = Inference(function, module.features)
        self.words: list[int] = []  # of the current block
        self.declarations: list[int] = []
        self.used: dict[Variable, None] = {}
        self.instrs = function.instructions()
        count = len(self.instrs)
        self.ids = [0] * count
        self.types: list[Type] = [VOID] * count
        self.moved: dict[Instr, list[int]] = {}
        self.columns: dict[Instr, Column] = {}
        self.matrices: dict[Instr, int] = {}  # by the first column
        self._cache: dict[Key, int] = {}
        self._cached: list[Key] = []
        for mark, instr in enumerate(self.instrs):
            instr.mark = mark
            if is_move(instr):
                self.moved[instr] = [lane for src in instr.srcs for lane in self.lanes(src)]
            elif isinstance(instr, LoadSymbol):
                self.define(instr, module.symbol(instr.symbol), instr.symbol.type)

    def effect(self, opcode: int, operands: list[int]) -> None:
        write(self.words, opcode, operands)

    def emit(self, opcode: int, type: Type, operands: list[int], bare: bool = False) -> int:
        module = self.module
        type_id, id = module.type(type, bare), module.new_id()
        write(self.words, opcode, [type_id, id, *operands])
        return id

    def compute(self, opcode: int, type: Type, operands: list[int]) -> int:
        """As `emit`, for what a type that may only be stored does not allow."""
        if type.bit_size in (8, 16) and isinstance(type, Numeric):
            self.module.require_arithmetic(type)
        return self.emit(opcode, type, operands)

    def glsl(self, name: str, type: Type, operands: list[int]) -> int:
        words = [self.module.extended_set(grammar.GLSL_STD_450), _GLSL[name], *operands]
        return self.compute(op.OpExtInst, type, words)

    def define(self, instr: Instr, id: int, type: Type) -> None:
        self.ids[instr.mark] = id
        self.types[instr.mark] = type

    def finish(self, instr: Instr, id: int, type: Type) -> None:
        """As `define`, for an ID that was made for this instruction."""
        if type.components != instr.components:
            raise NirError(f"in SPIR-V this gives a {type.name}", line=instr.line)
        self.define(instr, id, type)
        self.annotate(instr, id)
        if instr.name:
            self.module.name(id, instr.name)

    def annotate(self, instr: Instr, id: int) -> None:
        bits = instr.flags.bits
        if bits & flags.RELAXED and instr.bit_size == 32 and self._has_authors_type(instr):
            self.module.decorate(id, "RelaxedPrecision")
        state_fast_math(self.module, instr, id, self.types[instr.mark])

    def _has_authors_type(self, instr: Instr) -> bool:
        """Relaxed precision cuts each type in its own way, so it holds for the author's alone."""
        if not is_flexible(instr) and (
            not isinstance(instr, Alu) or instr.op.result_type == "float"
        ):
            return True
        kind = kind_of(self.types[instr.mark])
        known = instr.flags.author_type or ("float" if is_flexible(instr) else "")
        return isinstance(kind, Numeric) and kind.base == known

    def non_uniform(self, id: int) -> None:
        self.module.infer("ShaderNonUniform", "SPV_EXT_descriptor_indexing")
        self.module.decorate_once(id, "NonUniform")

    def recall(self, key: Key) -> int:
        """0 if nothing that dominates this place was remembered so."""
        return self._cache.get(key, 0)

    def remember(self, key: Key, id: int) -> int:
        self._cache[key] = id
        self._cached.append(key)
        return id

    def open_scope(self) -> int:
        return len(self._cached)

    def close_scope(self, scope: int) -> None:
        while len(self._cached) > scope:
            self._cache.pop(self._cached.pop(), 0)

    def lanes(self, source: Lanes) -> list[int]:
        """Followed through moves to the values that compute them."""
        moved = self.moved.get(source.value)
        if moved is not None:
            return [moved[index] for index in source.swizzle]
        base = source.value.mark << 4
        return [base + index for index in source.swizzle]

    def constant_bits(self, lanes: list[int]) -> list[int] | None:
        """An undefined lane counts as 0."""
        found: list[int] = []
        for lane in lanes:
            value = self.instrs[lane >> 4]
            if isinstance(value, Const):
                found.append(value.values[lane & 15])
            elif isinstance(value, Undef):
                found.append(0)
            else:
                return None
        return found

    def whole_value(self, lanes: list[int]) -> Instr | None:
        """The value that has just these lanes, in this order."""
        value = self.instrs[lanes[0] >> 4]
        return value if len(lanes) == value.components and _is_in_order(lanes) else None

    def kind(self, lanes: list[int]) -> Type | None:
        """That of the first lane that has one."""
        for lane in lanes:
            if self.types[lane >> 4] is not VOID:
                return kind_of(self.types[lane >> 4])
        return None

    def integer_kind(self, lanes: list[int], otherwise: str = "int") -> Type:
        kind = self.kind(lanes)
        if kind is not None and is_integer(kind):
            return kind
        return numeric(otherwise, self.instrs[lanes[0] >> 4].bit_size)

    def get(self, source: Lanes, kind: Type) -> int:
        value = source.value
        type = self.types[value.mark]
        if source.swizzle == IDENTITY[value.components] and type is vector_of(
            kind, value.components
        ):
            return self.ids[value.mark] or self._column(value)
        return self.gather(self.lanes(source), kind)

    def floats(self, source: Lanes) -> int:
        return self.get(source, numeric("float", source.value.bit_size))

    def integers(self, source: Lanes, otherwise: str = "int") -> int:
        """With whichever signedness they have."""
        lanes = self.lanes(source)
        return self.gather(lanes, self.integer_kind(lanes, otherwise))

    def gather(self, lanes: list[int], kind: Type) -> int:
        type = vector_of(kind, len(lanes))
        value = self.whole_value(lanes)
        if value is not None and self.types[value.mark] is type:
            return self.ids[value.mark] or self._column(value)
        bits = self.constant_bits(lanes)
        if bits is not None:
            return self._constant(lanes, bits, type)
        key = (self.module.type(type), *lanes)
        return self.recall(key) or self.remember(key, self._build(lanes, kind, type))

    def cast(self, id: int, old: Type, new: Type) -> int:
        if old is new or self.module.type(old) == self.module.type(new):
            return id
        opcode = op.OpBitcast
        if isinstance(old, Pointer) != isinstance(new, Pointer):
            number = new if isinstance(old, Pointer) else old
            has_int64 = self.module.features.computes("int", 64)
            middle = numeric("uint", 64) if has_int64 else numeric("uint", 32, 2)
            if number.components == 1 and number is not middle:
                return self.cast(self.cast(id, old, middle), middle, new)
            if number.components == 1:
                opcode = op.OpConvertPtrToU if number is new else op.OpConvertUToPtr
        if old.bit_size in (8, 16) and isinstance(old, Numeric):
            self.module.require_arithmetic(old)
        return self.compute(opcode, new, [id])

    def recall_column(self, value: Instr) -> int:
        """0 unless this column of a matrix has been extracted."""
        return self.recall((0, value.mark))

    def _column(self, value: Instr) -> int:
        column, key = self.columns[value], (0, value.mark)
        found = self.recall_column(value)
        if not found:
            operands = [self.matrices[column.matrix[0]], column.index]
            found = self.remember(
                key, self.emit(op.OpCompositeExtract, self.types[value.mark], operands)
            )
        return found

    def _constant(self, lanes: list[int], bits: list[int], type: Type) -> int:
        if all(isinstance(self.instrs[lane >> 4], Undef) for lane in lanes):
            return self.module.undefined(type)
        if isinstance(type, Numeric):
            return self.module.vector(type, bits)
        if isinstance(type, OpaqueType):  # only a part of a null aggregate gives such a constant
            return self.module.unique(op.OpConstantNull, [self.module.type(type)], True)
        # An address has no constants of its own.
        if self.module.has("Int64"):
            number, words = numeric("uint", 64), bits
        else:
            number, words = numeric("uint", 32, 2), [bits[0] & 0xFFFFFFFF, bits[0] >> 32]
        return self.cast(self.module.vector(number, words), number, type)

    def _build(self, lanes: list[int], kind: Type, type: Type) -> int:
        sources: list[Instr] = []
        has_constants = False
        for lane in lanes:
            value = self.instrs[lane >> 4]
            if isinstance(value, (Const, Undef)):
                has_constants = True
            elif value not in sources:
                sources.append(value)
        own = kind_of(self.types[sources[0].mark])
        is_uniform = all(kind_of(self.types[value.mark]) is own for value in sources)
        can_hold = len(lanes) == 1 or (isinstance(own, Numeric) and not has_constants)
        if own is not kind and is_uniform and can_hold:
            return self.cast(self.gather(lanes, own), vector_of(own, len(lanes)), type)
        if len(lanes) == 1:
            return self.compute(
                op.OpCompositeExtract, type, [self._all(sources[0], kind), lanes[0] & 15]
            )
        pieces = self._pieces(lanes)
        if any(self._needs_code(piece) for piece in pieces):
            if all(value.components > 1 for value in sources):
                if len(sources) + int(has_constants) <= 2:
                    return self._shuffle(lanes, sources, kind, type)
            inserted = self._insert(lanes, sources, kind, type)
            if inserted:
                return inserted
        return self.compute(
            op.OpCompositeConstruct, type, [self.gather(each, kind) for each in pieces]
        )

    def _all(self, value: Instr, kind: Type) -> int:
        return self.get(Lanes(value, IDENTITY[value.components]), kind)

    def _pieces(self, lanes: list[int]) -> list[list[int]]:
        """Runs from one vector. Constants and scalars stand alone."""
        pieces: list[list[int]] = []
        for lane in lanes:
            value = self.instrs[lane >> 4]
            is_vector = value.components > 1 and not isinstance(value, (Const, Undef))
            if is_vector and pieces and pieces[-1][0] >> 4 == lane >> 4:
                pieces[-1].append(lane)
            else:
                pieces.append([lane])
        return pieces

    def _needs_code(self, piece: list[int]) -> bool:
        return self.whole_value(piece) is None and self.constant_bits(piece) is None

    def _shuffle(self, lanes: list[int], sources: list[Instr], kind: Type, type: Type) -> int:
        first = sources[0]
        indices: list[int] = []
        constants: list[int] = []
        for lane in lanes:
            if lane >> 4 == first.mark:
                indices.append(lane & 15)
            elif len(sources) > 1:
                indices.append(first.components + (lane & 15))
            else:
                indices.append(first.components + len(constants))
                constants.append(lane)
        if constants:
            second = self.gather(constants * 2 if len(constants) == 1 else constants, kind)
        else:
            second = self._all(sources[-1], kind)
        return self.compute(op.OpVectorShuffle, type, [self._all(first, kind), second, *indices])

    def _insert(self, lanes: list[int], sources: list[Instr], kind: Type, type: Type) -> int:
        """One lane put into a vector that has the others in place; 0 if there is none such."""
        for value in sources:
            if value.components == len(lanes):
                base = value.mark << 4
                others = [index for index, lane in enumerate(lanes) if lane != base + index]
                if len(others) == 1:
                    new = self.gather([lanes[others[0]]], kind)
                    operands = [new, self._all(value, kind), others[0]]
                    return self.compute(op.OpCompositeInsert, type, operands)
        return 0

    def condition(self, source: Lanes) -> int:
        """A scalar boolean of any size as SPIR-V's."""
        if source.value.bit_size == 1:
            return self.get(source, BOOL)
        zero = self.module.scalar(numeric("int", source.value.bit_size), 0)
        return self.emit(op.OpINotEqual, BOOL, [self.integers(source), zero])


def _is_in_order(lanes: list[int]) -> bool:
    base = lanes[0] & ~15
    for index, lane in enumerate(lanes):
        if lane != base + index:
            return False
    return True
