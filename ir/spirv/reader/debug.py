"""NonSemantic.Shader.DebugInfo: its declarations, and the scopes, lines and values in code.

Reading it makes no instruction, so the code is that of a module without it. Front ends write some
of it wrongly, so an operand that makes no sense is taken as unknown rather than refused.
"""

from __future__ import annotations

from nirkit.ir.core import debug
from nirkit.ir.core.debug import DebugInfo, DebugNode, Home, SourceVariable
from nirkit.ir.core.flags import NO_FLAGS, Flags, Location
from nirkit.ir.core.graph import IDENTITY, Record, Watch
from nirkit.ir.core.instructions import DEREF_CAST, Const
from nirkit.ir.core.types import UINT, Constant, Numeric, Operand, Text, Word
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.module import Module
from nirkit.ir.spirv.reader.values import Address, Computed, Literal, Named, Parts, Value


def is_debug_set(name: str) -> bool:
    return name.startswith(debug.DEBUG_SET) or name in ("OpenCL.DebugInfo.100", "DebugInfo")


def declare_nodes(module: Module, instructions: list[list[int]]) -> None:
    """All at once, since one may refer to a later one."""
    nodes: list[tuple[DebugNode, list[int]]] = []
    for inst in instructions:
        info = _info_for(module, inst)
        if info is not None and inst[4] not in debug.IN_CODE:
            node = module.debug_nodes[inst[2]] = info.add(inst[4], [])
            nodes.append((node, inst))
    for node, inst in nodes:
        module.current, info = inst, module.shader.debug
        assert info is not None
        info.operands[node] = [_operand(module, id) for id in inst[5:]]
        if node.op == debug.GLOBAL_VARIABLE and len(inst) > 5 + debug.GLOBAL_STORAGE:
            storage = module.values.get(inst[5 + debug.GLOBAL_STORAGE])
            if isinstance(storage, Named):
                storage.variable.homes += (Home((node, None), storage.variable.type),)


def _info_for(module: Module, inst: list[int]) -> DebugInfo | None:
    """None for the older sets, which Vulkan does not allow."""
    name, shader = module.sets[inst[3]], module.shader
    if not name.startswith(debug.DEBUG_SET):
        module.left_out_debug_info = name
        return None
    if shader.debug is None:
        shader.debug = DebugInfo(name)
        module.debug_nodes[0] = shader.debug.add(debug.INFO_NONE, [])
    return shader.debug


def _operand(module: Module, id: int) -> Operand:
    if id in module.debug_nodes:
        return module.debug_nodes[id]
    if id in module.strings:
        return Text(module.strings[id])
    if id in module.types:
        return module.types[id]
    value = module.values.get(id)
    if not isinstance(value, Literal) or value.operand is None:
        return module.debug_nodes[0]
    number = module.number(id)
    return Word(number) if value.type is UINT and number >= 0 else value.operand


def read_in_code(frame: Frame, inst: list[int]) -> None:
    module, number = frame.module, inst[4]
    info = _info_for(module, inst)
    if info is None:
        return
    first = module.debug_nodes.get(inst[5]) if len(inst) > 5 else None
    if first is not None and first.op == debug.INFO_NONE:
        first = None
    if number == debug.LINE and first is not None and module.number(inst[6]) > 0:  # 0 is no line
        line, end_line, column, end_column = [max(module.number(id), 0) for id in inst[6:10]]
        place = Location(info.text_of(first), line, column)
        place.end_line, place.end_column = end_line, end_column
        locate(frame, place)
    elif number in (debug.LINE, debug.NO_LINE):
        locate(frame, None)
    elif number in (debug.SCOPE, debug.NO_SCOPE):
        call = module.debug_nodes.get(inst[6]) if len(inst) > 6 else None
        is_inlined = call is not None and call.op == debug.INLINED_AT
        scoped = Location("", 0, 0).within(first, call if is_inlined else None)
        frame.scoped = NO_FLAGS if first is None else Flags(0, scoped)
        locate(frame, frame.located.location)
    elif number == debug.FUNCTION_DEFINITION:
        frame.function.debug = first
    elif number not in debug.IN_CODE:
        declare_nodes(module, [inst])
    elif first is not None and first.op == debug.LOCAL_VARIABLE:
        scope = frame.scoped.location
        records = _read_record(frame, info, inst, (first, scope.inlined_at if scope else None))
        frame.block.add_records(records, frame.block.last)


def locate(frame: Frame, place: Location | None) -> None:
    """What follows is at this place, in the current scope."""
    scope = frame.scoped.location
    if place is None or not place.file:
        frame.located = frame.scoped
    elif scope is not None:
        frame.located = Flags(0, place.within(scope.scope, scope.inlined_at))
    else:
        frame.located = Flags(0, place if place.scope is None else place.within(None, None))


def _read_record(
    frame: Frame, info: DebugInfo, inst: list[int], variable: SourceVariable
) -> list[Record]:
    module = frame.module
    value = frame.values.get(inst[6]) or module.values.get(inst[6])
    indices = [module.number(id) for id in inst[8:]]
    if -1 in indices:
        return [Record(variable, tuple(indices[: indices.index(-1)]), None)]
    path = tuple(indices)
    expression = module.debug_nodes.get(inst[7])
    steps = [] if expression is None else info.operands[expression]
    if not isinstance(value, (Named, Address)):
        return [Record(variable, path, None)] if steps else _values(variable, path, value)
    # A pointer: to declare it says the same as to give it as a value with the operation Deref.
    is_read = len(steps) == 1 and _is_deref(info, steps[0])
    if not (is_read if inst[4] == debug.VALUE else not steps):
        return [Record(variable, path, None)]
    record = Record(variable, (), None)
    record.declares = True
    if isinstance(value, Named):
        value.variable.homes += (Home(variable, value.variable.type, path),)
    elif value.deref.kind == DEREF_CAST and not path:  # of a parameter
        record.showing(value.deref.srcs[0].value, (0,))
    return [record]


def _is_deref(info: DebugInfo, operation: Operand) -> bool:
    operands = info.operands[operation] if isinstance(operation, DebugNode) else []
    code = operands[0] if operands else None
    return isinstance(code, Word) and code.value == 0


def _values(variable: SourceVariable, path: tuple[int, ...], value: Value | None) -> list[Record]:
    """The parts of an aggregate that only a load would give are unknown."""
    type = value.type if value is not None and isinstance(value.type, Numeric) else None
    record = Record(variable, path, type)
    records = [record]
    if isinstance(value, Computed) and type is not None:
        record.lanes = [Watch(value.lanes.value, lane) for lane in value.lanes.swizzle]
    elif isinstance(value, Parts):
        records = _values(variable, path, value.base)
        for index, part in value.parts.items():
            records += _values(variable, (*path, index), part)
    elif isinstance(value, Literal) and isinstance(value.operand, Constant):
        constant = value.operand
        if type is not None:
            bits = constant.values or (0,) * type.components
            record.showing(Const(type.bit_size, bits), IDENTITY[type.components])
        for index, each in enumerate(constant.parts):
            records += _values(variable, (*path, index), Literal(value.type.child(index), each))
    return records
