"""Say what a float operation must keep, where the execution modes do not."""

from __future__ import annotations

from nirkit.backend.spirv.module import ModuleWriter
from nirkit.ir.core.flags import STRICT
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu, Intrinsic, Opaque, SourceOperand
from nirkit.ir.core.types import Type
from nirkit.ir.spirv.fast_math import float_size, mask_of


def forbid_contraction(module: ModuleWriter, instr: Instr, id: int) -> None:
    """With FloatControls2, `state_fast_math` says it instead."""
    if instr.exact and instr.bit_size != 1 and module.float_defaults is None:
        module.decorate(id, "NoContraction")


def state_fast_math(module: ModuleWriter, instr: Instr, id: int, type: Type) -> None:
    """`type` is the result's."""
    defaults = module.float_defaults
    if defaults is None:
        return
    mask, sizes = mask_of(instr.flags.bits), _arithmetic_sizes(instr)
    if not sizes:
        # A select or a load that a pass made has no flags, so here their absence grants nothing.
        if not instr.flags.bits & STRICT:
            return
        sizes = float_size(type)
        for operand in instr.operands if isinstance(instr, Opaque) else []:
            sizes |= float_size(operand.type) if isinstance(operand, SourceOperand) else 0
        if isinstance(instr, Intrinsic) and instr.info.name == "vote_feq":
            sizes |= instr.srcs[0].value.bit_size
        mask &= defaults.least(sizes)
    if sizes and not defaults.imply(mask, sizes):
        module.decorate_once(id, "FPFastMathMode", mask)


def _arithmetic_sizes(instr: Instr) -> int:
    """The union of the sizes of the floats that its opcode takes and gives."""
    if not isinstance(instr, Alu):
        return 0
    sizes = instr.bit_size if instr.op.result_type == "float" else 0
    for src, kind in zip(instr.srcs, instr.op.source_types, strict=True):
        sizes |= src.value.bit_size if kind == "float" else 0
    return sizes
