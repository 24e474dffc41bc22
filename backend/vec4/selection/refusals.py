"""Say what the machine lacks, and which option would have removed it."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Branch, Instr, Phi
from nirkit.ir.core.instructions import Alu, Call, Intrinsic, Opaque, Tex
from nirkit.ir.core.types import Array, Text
from nirkit.ir.edit.matrix_algebra import is_inversion
from nirkit.ir.errors import NirError
from nirkit.ir.ops.fragment import SLOPES
from nirkit.ir.ops.intrinsics import LOAD_DESCRIPTOR
from nirkit.passes.lowering._access import is_plain
from nirkit.passes.lowering.lower_explicit_io import has_own_bytes
from nirkit.passes.rules.library import LOWERING, builtin_rules, root_key

_BLOCKS: Final = modes.UBO | modes.SSBO | modes.PUSH_CONST
_OPTION_FOR_MODES: Final = (
    (modes.SHADER_IN | modes.SHADER_OUT | modes.UNIFORM, "lower_io"),
    (_BLOCKS | modes.SHARED, "lower_explicit_io"),
    (modes.TEMPORARY, "lower_scratch"),
)
_DIVISIONS: Final = ("udiv", "umod", "idiv", "irem", "imod")


def refuse(instr: Instr, why: str = "") -> NirError:
    """`why` continues the instruction's name, as in "with 64 bits"."""
    if not why and isinstance(instr, Intrinsic) and instr.info.derefs:
        return _refuse_access(instr)
    if isinstance(instr, Intrinsic) and instr.info is LOAD_DESCRIPTOR:
        why = "for a block of unknown layout; a dump loses the offsets, so import the SPIR-V"
    return _error(instr, why, "" if why else _option(instr))


def _error(instr: Instr, why: str, option: str) -> NirError:
    message = f"the vec4 machine has no {_name(instr)} {why}".rstrip()
    if option:
        message += f"; it needs the option {option}, which nir-lower -target vec4 sets"
    return NirError(message, line=instr.line)


def _refuse_access(access: Intrinsic) -> NirError:
    deref = access.deref(access.info.derefs - 1)
    why = f"of {modes.MODE_NAMES[deref.mode]} memory"
    variable = deref.root().variable
    if variable is None:
        return _error(access, f"{why} through a pointer", "")
    if isinstance(variable.type, Array) and variable.type.length_symbol is not None:
        return _error(access, f"{why} of unknown size; nir-opt -spec-const fixes that", "")
    if deref.mode & (modes.UBO | modes.SSBO) and variable.binding < 0:
        name = variable.name or variable.type.name
        return _error(access, f"{why} with no binding; give '{name}' one", "")
    if deref.mode == modes.SHARED and not has_own_bytes(variable):
        return _error(access, f"{why} that is initialised or in a block", "")
    is_private = deref.mode & (modes.TEMPORARY | modes.SHARED)
    if not is_plain(variable.type if is_private else deref.type):
        return _error(access, f"{why} that holds more than a known count of numbers", "")
    if deref.mode & _BLOCKS and any(
        [step.member.offset < 0 for step in deref.path() if step.member]
    ):
        return _error(access, f"{why} with no layout; give its members offsets", "")
    options = [option for covered, option in _OPTION_FOR_MODES if deref.mode & covered]
    return _error(access, why, options[0] if options else "lower_vector_index" * deref.is_lane())


def _name(instr: Instr) -> str:
    if isinstance(instr, Alu):
        return instr.op.name
    if isinstance(instr, Intrinsic):
        return f"@{instr.info.name}"
    if isinstance(instr, Opaque) and instr.operands and isinstance(instr.operands[0], Text):
        return f"{instr.op} of {instr.operands[0].value}"
    if isinstance(instr, (Tex, Opaque)):
        return instr.op
    if isinstance(instr, Branch):
        return "switch"
    return "call" if isinstance(instr, Call) else "phi" if isinstance(instr, Phi) else "value"


def _option(instr: Instr) -> str:
    if isinstance(instr, Call):
        return "inline_all"
    if isinstance(instr, Branch):
        return "lower_switch"
    if isinstance(instr, Intrinsic):
        return "lower_fwidth" if instr.info.name in SLOPES else ""
    if isinstance(instr, Alu):
        if is_inversion(instr):
            return "lower_geometry"
        if instr.op.name in _DIVISIONS:
            return "lower_idiv"
        for rule in builtin_rules(LOWERING).starting_at(root_key(instr.op.name, instr.bit_size)):
            if rule.options and rule.options[0].startswith("lower_"):
                return rule.options[0]
    sizes = [instr.bit_size, *[src.value.bit_size for src in instr.srcs]]
    return "lower_bool_to_int32" if 1 in sizes and not isinstance(instr, Opaque) else ""
