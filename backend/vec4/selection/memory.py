"""Select machine instructions for intrinsics, textures and specialisation constants."""

from __future__ import annotations

from typing import Final

from nirkit.backend.vec4 import operations as ops
from nirkit.backend.vec4.assembly.attributes import (
    attributes_of,
    is_valid_attribute,
    lacking_attribute,
)
from nirkit.backend.vec4.assembly.interface import Interface
from nirkit.backend.vec4.machine import LETTERS, NO_REGISTER, Operand
from nirkit.backend.vec4.selection.refusals import refuse
from nirkit.backend.vec4.selection.values import Values
from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Lanes, Src
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    Alu,
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Tex,
)
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.op_info import HAS_WRITE_MASK
from nirkit.ir.core.types import Image
from nirkit.ir.ops.effects import can_remove, is_convergent, is_pure
from nirkit.ir.ops.indices import BINDING, DESC_SET
from nirkit.ir.ops.intrinsics import LOAD_DEREF, RESOURCE_INDEX
from nirkit.passes.analysis.lanes import lanes_read

_INTRINSICS: Final = ops.BY_NIR_NAME[ops.INTRINSIC]


def select_access(instr: Instr, values: Values, interface: Interface) -> None:
    if isinstance(instr, Intrinsic) and instr.info is RESOURCE_INDEX:
        return  # it is part of each access
    read = lanes_read(instr)
    if not read and can_remove(instr):
        return
    attributes = attributes_of(instr)
    first_lane = 0
    if isinstance(instr, Intrinsic):
        operation = _operation(instr)
        operands = _operands(instr, operation, values, interface, attributes)
        if instr.info is LOAD_DEREF and instr.deref().is_lane():
            first_lane = instr.deref().constant_index()
    elif isinstance(instr, Tex):
        if instr.op not in ops.BY_NIR_NAME[ops.TEXTURE]:
            raise refuse(instr)
        operation = ops.OPERATIONS[instr.op]
        operands = _texture_operands(instr, values, interface)
    else:
        assert isinstance(instr, LoadSymbol)
        operation, operands = ops.LOAD_SPEC, [Operand(NO_REGISTER)]
        operands[0].resource = interface.names[instr.symbol]
    if isinstance(instr, (Intrinsic, Tex)) and lacking_attribute(instr):
        raise refuse(instr, f"with {lacking_attribute(instr)}")
    for key, value in attributes.items():
        if not is_valid_attribute(key, value):
            raise refuse(instr, f"with {key}={value}")
    lanes = tuple([lane for lane in range(instr.components) if (read or 1) >> lane & 1])
    made = values.emit(operation, operands, values.new_home(instr) if lanes else NO_REGISTER, lanes)
    made.picks = tuple([first_lane + lane for lane in lanes])
    made.attributes = attributes
    made.is_ordered = not is_pure(instr) or is_convergent(instr)
    if lanes and lanes[-1] + 1 < instr.components and ops.ADDRESS not in operation.signature:
        attributes["width"] = str(instr.components)


def is_folded_address(alu: Alu) -> bool:
    """Whether it adds a constant only for accesses, which can do that themselves."""
    if alu.op.name != "iadd" or _constant_side(alu) < 0:
        return False
    for use in alu.uses():
        user = use.user
        operation = _INTRINSICS.get(user.info.name) if isinstance(user, Intrinsic) else None
        if operation is None or operation.signature[user.srcs.index(use)] != ops.ADDRESS:
            return False
    return True


def _constant_side(alu: Alu) -> int:
    return 1 if isinstance(alu.srcs[1].value, Const) else isinstance(alu.srcs[0].value, Const) - 1


def _operation(instr: Intrinsic) -> ops.Operation:
    operation = _INTRINSICS.get(instr.info.name)
    if operation is None:
        raise refuse(instr)
    if instr.info is LOAD_DEREF:
        deref = instr.deref()
        if deref.mode != modes.SYSTEM or (deref.is_lane() and deref.constant_index() < 0):
            raise refuse(instr)
    return operation


def _operands(
    instr: Intrinsic,
    operation: ops.Operation,
    values: Values,
    interface: Interface,
    attributes: dict[str, str],
) -> list[Operand]:
    operands: list[Operand] = []
    for letter, src in zip(operation.signature, instr.srcs, strict=True):
        value = src.value
        if letter == ops.ADDRESS:
            operands.append(_address(src, values))
        elif isinstance(value, Deref):
            whole = value.parent if value.is_lane() and instr.info is LOAD_DEREF else None
            operands.append(_resource(instr, whole or value, values, interface))
        elif letter != ops.BUFFER:
            operands.append(values.read(src))
        elif isinstance(value, Intrinsic) and value.info is RESOURCE_INDEX:
            attributes["set"] = str(value[DESC_SET])
            attributes["binding"] = str(value[BINDING])
            operands.append(values.read(value.srcs[0]))
        else:
            operands.append(values.read(src))
    if instr.info.traits & HAS_WRITE_MASK:
        written = [lane for lane in range(operands[0].width) if instr.write_mask >> lane & 1]
        if len(written) < operands[0].width:
            attributes["mask"] = "".join([LETTERS[lane] for lane in written])
    return operands


def _address(src: Src, values: Values) -> Operand:
    index: Lanes = src
    value, offset = src.value, 0
    if isinstance(value, Alu) and value not in values.homes and value.op.name == "iadd":
        side = _constant_side(value)
        index, offset = value.srcs[1 - side], values.read(value.srcs[side]).constants[0]
    address = values.read(index)
    if address.constants:
        offset, address.constants = offset + address.constants[0], ()
    address.is_address, address.offset = True, bits_to_signed(offset & 0xFFFFFFFF, 32)
    return address


def _resource(user: Instr, deref: Deref, values: Values, interface: Interface) -> Operand:
    while deref.kind == DEREF_CAST:  # Mesa casts a handle to the part of it that is used
        source = deref.srcs[0].value
        if not (isinstance(source, Deref) and isinstance(source.type, Image)):
            break
        deref = source
    path = deref.path()
    variable = path[0].variable
    if variable is None or variable not in interface.names:
        raise refuse(user, "through a pointer")
    if len(path) > 2 or (len(path) == 2 and deref.kind != DEREF_ARRAY):
        raise refuse(user, "on a resource inside a struct or a nested array")
    if len(deref.srcs) > 1:
        operand = values.read(deref.srcs[1])
    else:
        operand = Operand(NO_REGISTER, (), (deref.index,) if len(path) == 2 else ())
    operand.resource = interface.names[variable]
    return operand


def _texture_operands(instr: Tex, values: Values, interface: Interface) -> list[Operand]:
    operands: list[Operand] = []
    for role, src in zip(instr.roles, instr.srcs, strict=True):
        value = src.value
        if isinstance(value, Deref):
            operands.append(_resource(instr, value, values, interface))
        else:
            operands.append(values.read(src))
        operands[-1].role = ops.HANDLE_ROLES.get(role, role)
    return operands
