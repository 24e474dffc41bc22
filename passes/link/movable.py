"""Which of a fragment shader's scalars could be computed for each vertex instead.

Interpolation is a weighted mean, so it commutes with what is affine in the inputs: sums of inputs
that are interpolated alike, and products with values that are the same everywhere. Of flat inputs,
any function will do.

Interpolation rounds in its own way, though, and a last bit may pick another texel, or give a hash
another value. So a value moves only if all that follows is known not to magnify one. Interpolation
also makes NaN of an infinity, which a uniform may hold to mean "no limit". So a uniform moves only
if just sums and products follow, which could not have made a number of that infinity either.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import Choice
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import Alu, Const, Deref, Intrinsic, Tex
from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.core.opcode import DOT
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.core.types import Struct, without_arrays
from nirkit.ir.ops.effects import is_plain
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.ir.ops.speculation import can_speculate
from nirkit.passes.analysis.bound_buffers import BoundBuffers
from nirkit.passes.analysis.lanes import Scalar, is_move, is_per_lane, origin
from nirkit.passes.analysis.regrouping import is_authors_fma, may_regroup
from nirkit.passes.link.boundary import Boundary, Site

_SUMS: Final = ("fadd", "fsub", "fneg")
_POLYNOMIAL: Final = (*_SUMS, "fmul")
# Every module may use these, whatever its capabilities.
_OF_FLAT_VALUES: Final = frozenset(
    """fadd fsub fneg fmul ffma fdiv frcp fabs fmin fmax fsat ffloor fceil ffract fsqrt frsq fexp2
    flog2 fsin fcos iadd isub ineg imul iand ior ixor inot imin imax umin umax i2f32 u2f32
    fdot2 fdot3 fdot4""".split()
)
_STEPS: Final = frozenset("ffloor fceil ftrunc fround fround_even ffract fmod frem".split())
# A larger addend may be there to round, and a larger factor may overflow at a far vertex.
_LARGEST_ADDEND: Final = 256.0
_LARGEST_FACTOR: Final = 65536.0
# A product with this much shows the last bits of the other factor, as a hash means it to.
_MAGNIFYING_FACTOR: Final = 4096.0
# The arithmetic is repeated wherever the outputs are written.
_MOST_SITES: Final = 8


class Node:
    """A scalar that the producer can compute.

    It is an input `cell`, or else a lane of an instruction, made from `operands`. It is uniform
    if it has no `family`. Inputs of one family are interpolated alike and written at the same
    sites. `kept` means that something which cannot move uses it.
    """

    def __init__(self, scalar: Scalar, operands: list[Node], family: int, cell: int = -1) -> None:
        self.scalar = scalar
        self.operands = operands
        self.family = family
        self.cell = cell
        self.users: list[Node] = []
        self.kept = False
        self.buffer: Variable | None = None  # the producer's, for a load of a uniform


class Movable:
    """`nodes` has those that are not uniform, each after its operands."""

    def __init__(self, boundary: Boundary, function: Function) -> None:
        self.nodes: list[Node] = []
        self._models: dict[int, int] = {}  # a cell of each family
        self._boundary = boundary
        self._of: dict[Scalar, Node] = {}
        self._visible = _uniforms_read(boundary)
        instructions = function.instructions()
        ends = _final_stores(boundary.consumer.shader)
        readers = [each for each in instructions if each not in ends]
        steps = [each for each in readers if _may_magnify(each)]
        self._before_steps = _feeding(steps, through_samples=True)
        limits = [each for each in readers if not _is_polynomial(each)]
        self._before_limits = _feeding(limits, through_samples=False)
        self._add_inputs()
        for instr in instructions:
            if isinstance(instr, Alu):
                self._add_arithmetic(instr)
            elif isinstance(instr, Const):
                for lane in range(instr.components):
                    self._of[instr, lane] = Node((instr, lane), [], 0)
            elif not isinstance(instr, Phi):
                self._keep(_all_operands(instr))
                if isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF:
                    self._add_uniform(instr)
        for block in function.blocks():
            for phi in block.phis():  # last, since its sources may come after it
                self._keep(_all_operands(phi))
            if isinstance(block.next, Choice):
                self._keep(_all_operands(block.next.branch))

    def _add_inputs(self) -> None:
        boundary = self._boundary
        families: dict[tuple[str, tuple[Site, ...]], int] = {}
        by_cell: dict[int, Node] = {}
        for read in boundary.inputs.reads():
            for lane in read.lanes() if read.is_direct and read.vertex is None else []:
                cell = read.cell(lane)
                if cell not in by_cell and _may_leave(boundary, cell):
                    key = (boundary.kind(cell), boundary.sites(cell))
                    family = families.setdefault(key, len(families) + 1)
                    self._models.setdefault(family, cell)
                    by_cell[cell] = Node((read.instr, lane), [], family, cell)
                    self.nodes.append(by_cell[cell])
                if cell in by_cell:
                    self._of[read.instr, lane] = by_cell[cell]

    def _add_uniform(self, load: Intrinsic) -> None:
        buffer = self._visible.get(_uniform_name(load))
        if buffer is None or not may_regroup(load.bit_size, load.flags):
            return
        if can_speculate(load, [load.deref().root().variable or buffer]):
            for lane in range(load.components):
                node = self._of[load, lane] = Node((load, lane), [], 0)
                node.buffer = buffer

    def _add_arithmetic(self, alu: Alu) -> None:
        if is_move(alu):
            return  # `origin` sees through it
        for lane in range(alu.components):
            if not alu.mark >> lane & 1:
                continue
            scalars = _all_operands(alu)
            if is_per_lane(alu) and not any(alu.op.source_sizes):
                scalars = [origin(src.value, src.swizzle[lane]) for src in alu.srcs]
            operands = [self._of[scalar] for scalar in scalars if scalar in self._of]
            families = {operand.family for operand in operands} - {0}
            family = max(families, default=0)
            is_known = len(operands) == len(scalars) and len(families) < 2
            if not is_known or not self._commutes(alu, operands, family):
                self._keep(scalars)
                continue
            node = self._of[alu, lane] = Node((alu, lane), operands, family)
            if family:
                self.nodes.append(node)
                for operand in operands:
                    operand.users.append(node)

    def _commutes(self, alu: Alu, operands: list[Node], family: int) -> bool:
        if alu.bit_size != 32 or alu.operand_bit_size() != 32 or is_authors_fma(alu.op):
            return False
        if not may_regroup(32, alu.flags):
            return False
        name = alu.op.name
        if family and not self._boundary.is_interpolated(self._models[family]):
            return name in _OF_FLAT_VALUES
        if family and alu in self._before_steps:
            return False
        if family and alu in self._before_limits:
            if any([not (each.family or isinstance(each.scalar[0], Const)) for each in operands]):
                return False
        scalars = [operand.scalar for operand in operands]
        if name in _SUMS:
            return _are_within(scalars, _LARGEST_ADDEND)
        # A quotient stays: its divisor may be 0, and interpolation makes NaN of an infinity.
        if name != "fmul" and alu.op.family != DOT:
            return False
        half = len(operands) // 2
        is_linear = not any([operands[i].family and operands[half + i].family for i in range(half)])
        return is_linear and _are_within(scalars, _LARGEST_FACTOR)

    def _keep(self, scalars: list[Scalar]) -> None:
        for scalar in scalars:
            if scalar in self._of:
                self._of[scalar].kept = True


def _final_stores(shader: Shader) -> set[Instr]:
    """The stores to outputs; or none, if the shader may read an output back."""
    stores: set[Instr] = set()
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Deref) and instr.mode == modes.SHADER_OUT:
                for use in instr.uses():
                    if isinstance(use.user, Intrinsic) and use.user.info is STORE_DEREF:
                        stores.add(use.user)
                    elif not isinstance(use.user, Deref):
                        return set()
    return stores


def _may_magnify(instr: Instr) -> bool:
    """Whether a last bit of an operand could come to matter. In memory it may lead anywhere.

    A comparison does not count: it changes only for the pixels that lie on its edge.
    """
    if not isinstance(instr, Alu):
        return not isinstance(instr, (Phi, Tex))
    op = instr.op
    if op.name in ("fmul", "ffma") or op.family == DOT:
        factors = [origin(src.value, lane) for src in instr.srcs[:2] for lane in src.swizzle]
        return not _are_within(factors, _MAGNIFYING_FACTOR)
    has_integers = any([type in ("int", "uint") for type in (op.result_type, *op.source_types)])
    return not op.known or has_integers or op.name in _STEPS


def _is_polynomial(instr: Instr) -> bool:
    if not isinstance(instr, Alu):
        return isinstance(instr, (Phi, Tex))
    op = instr.op
    return op.is_move or op.name in _POLYNOMIAL or op.family == DOT or op.is_matrix_product()


def _feeding(users: list[Instr], through_samples: bool) -> set[Instr]:
    pending: list[Instr] = list(users)
    found: set[Instr] = set()
    while pending:
        for src in pending.pop().srcs:
            value = src.value
            passes_on = isinstance(value, (Alu, Phi)) or through_samples and isinstance(value, Tex)
            if passes_on and value not in found:
                found.add(value)
                pending.append(value)
    return found


def _all_operands(instr: Instr) -> list[Scalar]:
    return [origin(src.value, lane) for src in instr.srcs for lane in src.swizzle]


def _are_within(scalars: list[Scalar], limit: float) -> bool:
    for value, lane in scalars:
        if isinstance(value, Const):
            if not abs(bits_to_float(value.values[lane], value.bit_size)) < limit:
                return False
    return True


def _may_leave(boundary: Boundary, cell: int) -> bool:
    if not boundary.is_loose(cell) or not 0 < len(boundary.writes.get(cell, [])) <= _MOST_SITES:
        return False
    if boundary.is_resampled(cell):
        return False  # what is made of it could not share its location
    for slot in (boundary.outputs.slot_at[cell], boundary.inputs.slot_at[cell]):
        if slot.type.bit_size != 32 or slot.relaxed or slot.invariant or slot.precise:
            return False
    return True


def _uniforms_read(boundary: Boundary) -> dict[str, Variable]:
    """The producer's buffer for each uniform that it is sure to be shown.

    That is all of a uniform buffer that it has read wherever it writes an output, but only those
    push constants that it reads.
    """
    buffers = BoundBuffers()
    bound = {buffers.after(store.instr.block) for store in boundary.outputs.stores()}
    found: dict[str, Variable] = {}
    for function in boundary.producer.shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF:
                name, buffer = _uniform_name(instr), instr.deref().root().variable
                if not name or buffer is None or name in found:
                    continue
                if buffer.mode == modes.PUSH_CONST:
                    found[name] = buffer
                elif all([buffer in each for each in bound]):
                    for index in range(buffer.type.length):
                        found[_member_name(buffer, index)] = buffer
    found.pop("", None)
    return found


def _uniform_name(load: Intrinsic) -> str:
    if not load.deref().mode & (modes.UBO | modes.PUSH_CONST) or not is_plain(load):
        return ""
    path = load.deref().path()
    buffer = path[0].variable
    if buffer is None or len(path) < 2 or not isinstance(buffer.type, Struct):
        return ""
    return _member_name(buffer, path[1].index)


def _member_name(buffer: Variable, index: int) -> str:
    """The same in two stages only if one path leads to the same bytes in both; empty if unsure."""
    assert isinstance(buffer.type, Struct)
    member = buffer.type.members[index]
    is_bound = buffer.mode == modes.PUSH_CONST or buffer.binding >= 0
    if not is_bound or member.offset < 0 or member.relaxed or member.type.bit_size not in (0, 32):
        return ""
    if isinstance(without_arrays(member.type), Struct):
        return ""
    # Types other than structs are interned, with the strides of their arrays.
    layout = [index, member.offset, member.matrix_stride, member.row_major, id(member.type)]
    return f"{buffer.mode} {buffer.descriptor_set} {buffer.binding} {layout}"
