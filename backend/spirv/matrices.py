"""Put columns together again: whole loads and stores, products of two matrices, and inverses."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv import memory
from nirkit.backend.spirv.float_modes import forbid_contraction
from nirkit.backend.spirv.pointers import Pointers
from nirkit.backend.spirv.values import Column
from nirkit.ir.core import modes
from nirkit.ir.core.access import Access
from nirkit.ir.core.flags import KEPT, STRICT
from nirkit.ir.core.graph import Block, Instr, Src
from nirkit.ir.core.instructions import DEREF_ARRAY, Alu, Call, Deref, Intrinsic, Opaque
from nirkit.ir.core.opcode import PRODUCT_COLUMN, VECTOR_TIMES_MATRIX
from nirkit.ir.core.types import Matrix, matrix, numeric
from nirkit.ir.edit.matrix_algebra import is_inversion
from nirkit.ir.ops import effects
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.opcodes import ON_MATRICES

_INVERSE: Final = -2  # sets these cache keys apart


class Matrices:
    """`groups` holds the instructions that leave as one, for each member.

    A group of loads is written at its earliest member, and any other at its last.
    """

    def __init__(self, pointers: Pointers) -> None:
        self.pointers = pointers
        self.code = pointers.code
        self.groups: dict[Instr, list[Instr]] = {}
        self._epochs: dict[Instr, int] = {}  # loads with no write between them have the same
        self._plan()
        self._plan_other_loads()

    def _plan(self) -> None:
        epoch = 0
        block: Block | None = None
        stores: list[Instr] = []
        products: dict[tuple[int, ...], list[Instr]] = {}
        for instr in self.code.instrs:
            if instr.block is not block:
                block, stores, products = instr.block, [], {}
                epoch += 1
            if isinstance(instr, Alu):
                if instr.op in ON_MATRICES:
                    self._plan_product(instr, products)
            elif isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF:
                self._epochs[instr] = epoch
                if not instr.deref().mode & modes.READ_ONLY:
                    stores = []
            elif isinstance(instr, (Intrinsic, Call, Opaque)):
                epoch += 1
                stores = self._plan_store(instr, stores)

    def _plan_other_loads(self) -> None:
        """One load is shorter than one for each column, also where no product needs the matrix."""
        found: dict[tuple[Block, int, int], dict[int, Instr]] = {}
        for load in self._epochs:
            assert isinstance(load, Intrinsic)
            index = load.deref().constant_index()
            parent = None if load in self.groups else self._matrix_of(load, index)
            if parent is not None and parent.mode & modes.READ_ONLY:
                key = (load.block, self.pointers.path(parent), load.flags.bits)
                columns = found.setdefault(key, {})
                if 0 <= index < parent.type.length and index not in columns:
                    columns[index] = load
                    if len(columns) == parent.type.length:
                        self._group([columns[each] for each in range(len(columns))])

    def _matrix_of(self, access: Instr | None, index: int) -> Deref | None:
        """What a load or store accesses this whole column of."""
        if not isinstance(access, Intrinsic) or access.info not in (LOAD_DEREF, STORE_DEREF):
            return None
        column = access.deref()
        parent = column.parent
        if parent is None or not isinstance(parent.type, Matrix) or column.kind != DEREF_ARRAY:
            return None
        return parent if column.constant_index() == index and effects.is_plain(access) else None

    def _plan_store(self, instr: Instr, run: list[Instr]) -> list[Instr]:
        if not isinstance(instr, Intrinsic) or instr.info is not STORE_DEREF:
            return []
        if instr.write_mask != (1 << instr.deref().type.components) - 1:
            return []
        if self._matrix_of(instr, 0) is not None:
            return [instr]
        parent, first = (
            self._matrix_of(instr, len(run)),
            self._matrix_of(run[0], 0) if run else None,
        )
        if (
            parent is None
            or first is None
            or self.pointers.path(parent) != self.pointers.path(first)
        ):
            return []
        run.append(instr)
        if len(run) < parent.type.length:
            return run
        for member in run:
            self.groups[member] = run
        self._plan_load([member.srcs[1] for member in run])
        return []

    def _values(self, sources: list[Src]) -> list[Instr]:
        """Empty unless each source is a whole value."""
        values = [self.code.whole_value(self.code.lanes(src)) for src in sources]
        found = [value for value in values if value is not None]
        return found if len(found) == len(values) else []

    def _plan_load(self, sources: list[Src]) -> bool:
        """Load these columns as one if they can be; says whether they are a matrix by now."""
        loads = self._values(sources)
        if not loads or any(each in self.groups for each in loads):
            return bool(loads) and self.groups.get(loads[0]) == loads
        first = self._matrix_of(loads[0], 0)
        if first is None or first.type.length != len(loads):
            return False
        for index, load in enumerate(loads):
            parent = self._matrix_of(load, index)
            if parent is None or self.pointers.path(parent) != self.pointers.path(first):
                return False
            if not first.mode & modes.READ_ONLY and self._epochs[load] != self._epochs[loads[0]]:
                return False
        self._group(loads)
        return True

    def _group(self, columns: list[Instr]) -> None:
        for index, column in enumerate(columns):
            self.groups[column] = columns
            self.code.columns[column] = Column(columns, index)
            self.code.define(column, 0, numeric("float", column.bit_size, column.components))

    def _plan_product(self, alu: Alu, runs: dict[tuple[int, ...], list[Instr]]) -> None:
        """Products that share their left matrix, and are not used yet, are columns of one."""
        if alu.op.family == VECTOR_TIMES_MATRIX or is_inversion(alu):
            self._plan_load(alu.srcs[int(not is_inversion(alu)) :])
            return
        self._plan_load(alu.srcs[:-1])
        is_column = alu.op.family == PRODUCT_COLUMN
        if not is_column and alu.flags.bits & STRICT:
            return
        lanes = [lane for src in alu.srcs[:-1] for lane in self.code.lanes(src)]
        key = (alu.op.number, alu.flags.bits, *lanes)
        run = runs.get(key, [])
        if len(run) == 4 or any(_is_used_by(member, alu.mark) for member in run):
            run = []
        run = runs[key] = [*run, alu]
        if len(run) > 1 and (self._plan_load([each.srcs[-1] for each in run]) or is_column):
            self._group(run)

    def emit(self, instr: Instr) -> None:
        """A member of a group, or an operation on its own."""
        code, group = self.code, self.groups.get(instr)
        if group is None:
            assert isinstance(instr, Alu)
            if is_inversion(instr):
                self._emit_inversion(instr)
            else:
                self._emit_vector_product(instr)
        elif isinstance(instr, Intrinsic):
            parent = instr.deref().parent
            assert parent is not None
            if instr.info is STORE_DEREF and instr is group[-1]:
                value = self._matrix([member.srcs[1] for member in group])
                memory.store(self.pointers, parent, value, _whole_access(group))
            elif instr.info is LOAD_DEREF and group[0] not in code.matrices:
                code.matrices[group[0]] = memory.load(self.pointers, parent, _whole_access(group))
                code.annotate(instr, code.matrices[group[0]])
        elif instr is group[-1]:
            operands = [
                self._matrix(instr.srcs[:-1]),
                self._matrix([each.srcs[-1] for each in group]),
            ]
            type = matrix(numeric("float", instr.bit_size, instr.components), len(group))
            id = code.matrices[group[0]] = code.emit(op.OpMatrixTimesMatrix, type, operands)
            code.annotate(instr, id)
            forbid_contraction(code.module, instr, id)
            if instr.flags.bits & KEPT and not instr.exact:
                # The author's variable is gone, and a later -O must not take this for a bare chain.
                code.matrices[group[0]] = code.emit(op.OpCopyObject, type, [id])
                code.annotate(instr, code.matrices[group[0]])

    def _emit_inversion(self, alu: Alu) -> None:
        code, operand = self.code, self._matrix(alu.srcs)
        type = numeric("float", alu.bit_size, alu.components)
        if alu.components == 1:
            id = code.glsl("Determinant", type, [operand])
            forbid_contraction(code.module, alu, id)
        else:
            key = (_INVERSE, operand, alu.flags.bits)
            inverse = code.recall(key)
            if not inverse:
                inverse = code.glsl("MatrixInverse", matrix(type, alu.components), [operand])
                code.annotate(alu, code.remember(key, inverse))
                forbid_contraction(code.module, alu, inverse)
            id = code.emit(op.OpCompositeExtract, type, [inverse, alu.op.column])
        code.finish(alu, id, type)

    def _emit_vector_product(self, alu: Alu) -> None:
        code, srcs = self.code, alu.srcs
        type = numeric("float", alu.bit_size, alu.components)
        if alu.op.family == PRODUCT_COLUMN and alu.flags.bits & STRICT:
            # The other columns are gone, but the instruction must be the one that it was.
            operands = [self._matrix(srcs[:-1]), self._matrix([srcs[-1], srcs[-1]])]
            both = code.compute(op.OpMatrixTimesMatrix, matrix(type, 2), operands)
            code.annotate(alu, both)
            forbid_contraction(code.module, alu, both)
            code.finish(alu, code.emit(op.OpCompositeExtract, type, [both, 0]), type)
            return
        if alu.op.family == VECTOR_TIMES_MATRIX:
            opcode, operands = (
                op.OpVectorTimesMatrix,
                [code.floats(srcs[0]), self._matrix(srcs[1:])],
            )
        else:
            opcode, operands = (
                op.OpMatrixTimesVector,
                [self._matrix(srcs[:-1]), code.floats(srcs[-1])],
            )
        id = code.compute(opcode, type, operands)
        code.finish(alu, id, type)
        forbid_contraction(code.module, alu, id)

    def _matrix(self, columns: list[Src]) -> int:
        code, values = self.code, self._values(columns)
        if values and self.groups.get(values[0]) == values:
            return code.matrices[values[0]]
        column = numeric("float", columns[0].value.bit_size, len(columns[0].swizzle))
        type = matrix(column, len(columns))
        key = (code.module.type(type), *[code.floats(src) for src in columns])
        if all(code.constant_bits(code.lanes(src)) is not None for src in columns):
            return code.module.unique(op.OpConstantComposite, list(key), True)
        found = code.recall(key)
        return found or code.remember(key, code.emit(op.OpCompositeConstruct, type, list(key[1:])))


def _is_used_by(value: Instr, mark: int) -> bool:
    """Whether something in its block needs it at or before that place."""
    return any(
        use.user.block is value.block and value.mark < use.user.mark <= mark for use in value.uses()
    )


def _whole_access(columns: list[Instr]) -> Access:
    """A matrix is where its first column is."""
    accesses = [column.access for column in columns if isinstance(column, Intrinsic)]
    merged = first = accesses[0]
    for access in accesses[1:]:
        merged = merged.merged(access)
    return merged.aligned(first.align_mul, first.align_offset)
