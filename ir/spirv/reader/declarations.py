"""Types, constants, specialisation constants and variables."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes, types
from nirkit.ir.core.access import COHERENT, VOLATILE
from nirkit.ir.core.graph import LANE_COUNTS
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import (
    Constant,
    Decoration,
    Image,
    Member,
    Numeric,
    OpaqueType,
    Operand,
    Pointer,
    Struct,
    Symbol,
    Type,
    Word,
)
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader.module import DECORATIONS, Module, enumerant, mode_of, storage_of
from nirkit.ir.spirv.reader.values import Literal, Named, malformed

_MAX_TYPE_DEPTH: Final = 255  # SPIR-V's own, for structs
_BINDING: Final = DECORATIONS.values["Binding"]
_DESCRIPTOR_SET: Final = DECORATIONS.values["DescriptorSet"]
# Built-in inputs that an earlier stage writes. The others are system values.
_VARYINGS: Final = frozenset(
    "Position PointSize ClipDistance CullDistance TessLevelOuter TessLevelInner Layer "
    "ViewportIndex".split()
)


def declare_type(module: Module, inst: list[int]) -> None:
    if inst[1] in module.types and inst[0] not in (op.OpTypeStruct, op.OpTypePointer):
        raise malformed(f"%{inst[1]} is defined twice")
    module.types[inst[1]] = _type(module, inst)


def declare_ahead(module: Module, pointer: list[int]) -> None:
    """Declare the type of this OpTypePointer now. Its struct is filled in when its turn comes."""
    if pointer[3] not in module.types:
        module.types[pointer[3]] = Struct(module.names.get(pointer[3], ""))
    declare_type(module, pointer)


def _type(module: Module, inst: list[int]) -> Type:
    opcode = inst[0]
    if opcode == op.OpTypePointer:
        stride = max(module.decorated(inst[1], "ArrayStride"), 0)
        pointee = module.type(inst[3])
        pointer = types.pointer(pointee, enumerant("StorageClass", inst[2]), stride)
        may_be_incomplete = isinstance(pointee, Struct) or pointee is types.VOID
        return _nested(module, pointer, 0 if may_be_incomplete else _depth(module, pointee))
    if opcode == op.OpTypeVector and isinstance(module.type(inst[2]), Numeric):
        lane = _numeric(module, inst[2])
        if inst[3] not in LANE_COUNTS[1:] and "LongVectorEXT" in module.environment.capabilities:
            raise NirError(f"LongVectorEXT is not supported for vectors of {inst[3]} components")
        if lane.components != 1 or inst[3] not in LANE_COUNTS[1:]:
            raise malformed(f"a vector cannot have {inst[3]} components of {lane.name}")
        return types.numeric(lane.base, lane.bit_size, inst[3])
    if opcode == op.OpTypeInt and inst[2] in (8, 16, 32, 64):
        return types.numeric("int" if inst[3] else "uint", inst[2])
    if opcode == op.OpTypeFloat and len(inst) == 3 and inst[2] in (16, 32, 64):
        return types.numeric("float", inst[2])
    if opcode == op.OpTypeVoid:
        return types.VOID
    if opcode == op.OpTypeBool:
        return types.BOOL
    if opcode == op.OpTypeSampler:
        return types.SAMPLER
    if opcode == op.OpTypeStruct:
        return _struct(module, inst)
    if opcode == op.OpTypeMatrix:
        column = _numeric(module, inst[2])
        if column.base != "float" or not 2 <= column.components <= 4 or not 2 <= inst[3] <= 4:
            raise malformed(f"a matrix cannot have {inst[3]} columns of {column.name}")
        return types.matrix(column, inst[3])
    is_array = opcode in (op.OpTypeArray, op.OpTypeRuntimeArray)
    if is_array and module.decorated(inst[1], "ArrayStrideIdEXT") < 0:
        return _array(module, inst)
    if opcode == op.OpTypeImage:
        dim, format = enumerant("Dim", inst[3]), enumerant("ImageFormat", inst[8])
        if inst[4] > 2 or inst[7] > 2:
            raise malformed("an image's Depth and Sampled must be 0, 1 or 2")
        texel = _numeric(module, inst[2])
        return types.image(texel, dim, inst[4], inst[5] != 0, inst[6] != 0, inst[7], format)
    if opcode == op.OpTypeSampledImage:
        image = module.type(inst[2])
        assert isinstance(image, Image)
        return vocabulary.with_sampler(image, True)
    return _opaque_type(module, inst)


def _opaque_type(module: Module, inst: list[int]) -> Type:
    info = grammar.instruction(inst[0])
    assert info is not None
    operands = module.operands(info.operands, inst[2:])
    opaque = OpaqueType(info.name.removeprefix("OpType"), info.name, operands)
    opaque.decorations = module.other_decorations(inst[1], ())
    module.has_opaque_types = True
    inner = [_depth(module, operand) for operand in operands if isinstance(operand, Type)]
    return _nested(module, opaque, max(inner, default=0))


def _numeric(module: Module, id: int) -> Numeric:
    type = module.type(id)
    if not isinstance(type, Numeric):
        raise malformed(f"%{id} is not a scalar or vector type")
    return type


def _depth(module: Module, part: Type) -> int:
    if part is types.VOID or (isinstance(part, Struct) and part not in module.depths):
        raise malformed("a type is made of one that is void or incomplete")
    return module.depths.get(part, 0)


def _nested(module: Module, type: Type, inner_depth: int) -> Type:
    if inner_depth >= _MAX_TYPE_DEPTH:
        raise NirError(f"types are nested deeper than the limit of {_MAX_TYPE_DEPTH} levels")
    module.depths[type] = inner_depth + 1
    return type


def _array(module: Module, inst: list[int]) -> Type:
    element, length = module.type(inst[2]), 0
    symbol: Symbol | None = None
    if inst[0] == op.OpTypeArray:
        operand = module.operand(inst[3])
        if isinstance(operand, Symbol):
            symbol = operand
        else:
            length = module.number(inst[3])
            if length <= 0:
                raise malformed("an array's length must be a positive constant")
    array = types.array(element, length, max(module.decorated(inst[1], "ArrayStride"), 0), symbol)
    module.inner_access[array] = module.inner_access.get(element, 0)
    return _nested(module, array, _depth(module, element))


def _struct(module: Module, inst: list[int]) -> Type:
    id = inst[1]
    struct = module.types.get(id)
    if struct is None:
        struct = Struct(module.names.get(id, ""))
    if not isinstance(struct, Struct) or struct in module.depths:
        raise malformed(f"%{id} is defined twice")
    names, decorations = module.member_names.get(id, {}), module.member_decorations.get(id, {})
    depth = access = 0
    for index in range(len(inst) - 2):
        member = Member(names.get(index, ""), module.type(inst[2 + index]))
        for words in decorations.get(index, []):
            module.qualify(member, words)
        depth = max(depth, _depth(module, member.type))
        access |= member.access | module.inner_access.get(member.type, 0)
        struct.add(member)
    struct.decorations = module.other_decorations(id, ())
    module.inner_access[struct] = access & (COHERENT | VOLATILE)
    return _nested(module, struct, depth)


def declare_constant(module: Module, inst: list[int]) -> None:
    """Any instruction at module level that gives a value and is not a variable."""
    opcode, type, id = inst[0], module.type(inst[1]), inst[2]
    operand: Operand | None = None
    if opcode in (op.OpConstant, op.OpConstantTrue, op.OpConstantFalse) and isinstance(
        type, Numeric
    ):
        operand = Constant(type, (_scalar_bits(type, inst),))
    elif opcode in (op.OpConstantComposite, op.OpConstantCompositeReplicateEXT):
        operand = _composite(module, type, inst)
    elif opcode == op.OpConstantNull and (isinstance(type, Numeric) or not type.components):
        operand = Constant(type, (0,) * type.components)
    elif opcode in (op.OpSpecConstant, op.OpSpecConstantTrue, op.OpSpecConstantFalse):
        operand = symbol = _symbol(module, inst, "", [])
        symbol.spec_id = module.decorated(id, "SpecId")
        symbol.default = _scalar_bits(type, inst)
    elif opcode != op.OpUndef:
        operand = _expression(module, inst)
    if isinstance(operand, Constant) and module.decorated(id, "BuiltIn") >= 0:
        _expression(module, inst)  # a constant WorkgroupSize, which overrides LocalSize
    module.values[id] = Literal(type, operand)


def _scalar_bits(type: Type, inst: list[int]) -> int:
    if inst[0] in (op.OpConstant, op.OpSpecConstant):
        if type is types.BOOL or type.components != 1 or isinstance(type, Pointer):
            raise malformed(f"a {type.name} cannot be a number")
        bits = inst[3] | inst[4] << 32 if type.bit_size == 64 else inst[3]
        return bits & (1 << type.bit_size) - 1
    if type is not types.BOOL:
        raise malformed(f"a {type.name} cannot be true or false")
    return int(inst[0] in (op.OpConstantTrue, op.OpSpecConstantTrue))


def _composite(module: Module, type: Type, inst: list[int]) -> Operand:
    ids = inst[3:]
    if inst[0] == op.OpConstantCompositeReplicateEXT and isinstance(type, Numeric):
        ids = ids * type.components
    elif inst[0] == op.OpConstantCompositeReplicateEXT or not type.length:
        return _expression(module, inst)
    if len(ids) != type.length:
        raise malformed(f"a {type.name} has {type.length} parts, not {len(ids)}")
    for index, id in enumerate(ids):
        value = module.value(id)
        if not isinstance(value, Literal) or value.type is not type.child(index):
            raise malformed(f"%{id} does not fit its place in a constant {type.name}")
    parts = [module.operand(id) for id in ids]
    if not isinstance(type, Numeric):
        return Constant(type, (), parts)
    for part in parts:
        if not isinstance(part, Constant):
            return _expression(module, inst)
    return Constant(type, tuple([max(module.number(id), 0) for id in ids]))


def _expression(module: Module, inst: list[int]) -> Symbol:
    info = grammar.instruction(inst[0])
    assert info is not None
    if inst[0] == op.OpSpecConstantOp:
        inner = grammar.instruction(inst[3])
        assert inner is not None
        operands = [Word(inst[3]), *module.operands(inner.operands, inst[4:])]
    elif inst[0] == op.OpExtInst:
        operands = [types.Text(module.sets[inst[3]]), Word(inst[4])]
        operands += module.operands(["IdRef*"], inst[5:])
    else:
        operands = module.operands(info.operands, inst[3:])
    return _symbol(module, inst, info.name, operands)


def _symbol(module: Module, inst: list[int], name: str, operands: list[Operand]) -> Symbol:
    decorations: list[Decoration] = module.other_decorations(inst[2], ("SpecId",))
    symbol = module.add_symbol(module.names.get(inst[2], ""), module.type(inst[1]), name, operands)
    symbol.decorations = decorations
    return symbol


def declare_variable(module: Module, inst: list[int]) -> Named:
    """Its decorations, which may name later variables, are left to `decorate_variable`."""
    pointer = module.type(inst[1])
    storage, rest = storage_of(pointer), inst[4:]
    if isinstance(pointer, Pointer):
        type = pointer.pointee
    else:
        assert isinstance(pointer, OpaqueType)
        type = pointer
        if rest:
            type = OpaqueType(pointer.name, pointer.op, [pointer.operands[0], module.type(rest[0])])
            rest = rest[1:]
    if type is types.VOID:  # spirv-val allows it, though nothing can be done with it
        type = _nested(module, Struct(""), 0)
    _depth(module, type)
    variable = Variable(module.names.get(inst[2], ""), type, mode_of(storage, type))
    if storage != vocabulary.USUAL_STORAGE.get(variable.mode):
        variable.storage_class = storage
    if rest:
        initial = module.value(rest[0])
        if not isinstance(initial, Literal) or (initial.type is not type and len(inst) == 5):
            raise malformed(f"the initialiser of %{inst[2]} is not a constant of its type")
        variable.initializer = initial.operand
    return Named(pointer, variable)


def decorate_variable(module: Module, id: int, variable: Variable) -> None:
    for words in module.take_decorations(id):
        if words[0] == _BINDING:
            variable.binding = words[1]
        elif words[0] == _DESCRIPTOR_SET:
            variable.descriptor_set = words[1]
        else:
            module.qualify(variable, words)
    if variable.mode == modes.SHADER_IN and variable.builtin and variable.builtin not in _VARYINGS:
        variable.mode = modes.SYSTEM
