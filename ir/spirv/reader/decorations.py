"""Every decoration is consumed, carried, let go for a stated reason, or refused."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import NON_UNIFORM, Access, access_of
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.edit.builder import whole
from nirkit.ir.edit.spread import SPREADING
from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import vec_opcode
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.access_operands import INDIRECT_DECORATIONS, PARAMETER_DECORATIONS
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.module import DECORATIONS, Module, enumerant
from nirkit.ir.spirv.reader.values import Address, Computed, Handle, Named, Texel

ACCESS_BITS: Final = {
    DECORATIONS.values[name]: bits
    for name, bits in (PARAMETER_DECORATIONS | INDIRECT_DECORATIONS).items()
}

# On anything but a variable, a member or an opaque instruction, these are let go. Each is a
# promise that a driver may ignore, or a note for tools about an ID that does not outlive import.
_LET_GO: Final = """Uniform UniformId Alignment AlignmentId MaxByteOffset MaxByteOffsetId
    UserSemantic UserTypeGOOGLE""".split()
_ALWAYS_ACCOUNTED: Final = frozenset(
    [
        DECORATIONS.values[name]
        for name in [*vocabulary.FLAG_DECORATIONS, "FPFastMathMode", *_LET_GO]
    ]
    + list(ACCESS_BITS)
)


def parameter_access(module: Module, id: int) -> Access:
    return access_of(module.access_bits.get(id, 0))


def mark_result(frame: Frame, inst: list[int]) -> None:
    """Note what its decorations say of the accesses that it reaches, for `spread_access`."""
    id = inst[2] if len(inst) > 2 and inst[1] in frame.module.types else 0
    bits = frame.module.access_bits.get(id, 0) & SPREADING
    if not bits:
        return
    value = frame.values.get(id)
    marked: list[Instr] = []
    if isinstance(value, Handle):
        bits &= NON_UNIFORM
        marked = [value.deref] if value.sampler is None else [value.deref, value.sampler]
    elif isinstance(value, Address):
        marked = [value.deref]
    elif isinstance(value, Named) and inst[0] == op.OpCopyObject:
        deref = frame.deref_of(value)
        frame.values[id], marked = Address(value.type, deref), [deref]
    elif isinstance(value, Texel):
        marked = [frame.deref(value.inst[3])]
    elif isinstance(value, Computed):
        instr = value.lanes.value
        # The load may be that of a phi, and gone by the time that the marks are spread.
        if not value.lanes.is_whole() or (
            isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF
        ):
            instr = frame.apply(vec_opcode(1), [value.lanes])
            frame.values[id] = Computed(value.type, whole(instr))
        marked = [instr]
    for each in marked:
        frame.module.marks[each] = frame.module.marks.get(each, 0) | bits


def refuse_unread(module: Module) -> None:
    """Call it last: any decoration that no reader has asked for would otherwise be lost."""
    skipped = {
        inst[2]
        for signature in module.functions.values()
        if not signature.wanted
        for inst in signature.code
        if len(inst) > 2 and inst[1] in module.types
    }
    for id, decorations in module.decorations.items():
        if id not in module.carried and id not in skipped:
            for words in decorations:
                if words[0] not in _ALWAYS_ACCOUNTED and (id, words[0]) not in module.consumed:
                    name = enumerant("Decoration", words[0])
                    raise NirError(f"the decoration {name} is not supported on %{id}")
    for id, members in module.member_decorations.items():
        if id not in module.types or max(members) >= module.types[id].length:
            raise NirError(
                f"a decoration names member {max(members)} of %{id}, which has none such"
            )
