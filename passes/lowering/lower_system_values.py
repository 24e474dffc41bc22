"""Turn loads of built-in variables into intrinsics, and compute those that hardware lacks.

This is also Mesa's `nir_lower_compute_system_values`. A variable goes when nothing reads it any
more. One that has no intrinsic stays, and so does one that changes while the invocation runs.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.flags import AUTHOR_TYPE, RELAXED
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.slots import slot_name
from nirkit.ir.core.types import Array, Constant, Operand, Word
from nirkit.ir.edit.builder import Builder, before, lane, whole
from nirkit.ir.ops.effects import is_pure
from nirkit.ir.ops.intrinsics import INTRINSICS, LOAD_DEREF
from nirkit.passes.analysis.variable_usage import drop_variables, shader_usage
from nirkit.passes.context import Context
from nirkit.passes.lowering._access import accesses, remove_access
from nirkit.passes.lowering._copies import expand_copies
from nirkit.passes.lowering.lower_vector_index import lower_dynamic_lanes
from nirkit.passes.registry import shader_pass


@shader_pass("lower-system-values", "Turn built-in variables into intrinsics and arithmetic.")
def lower_system_values(shader: Shader, context: Context) -> bool:
    options, size, progress = context.options, _fixed_size(shader), False
    lowered: set[Variable] = set()
    for function in shader.functions:
        progress |= expand_copies(function, modes.SYSTEM)
        progress |= lower_dynamic_lanes(function, modes.SYSTEM)
        for instr in function.instructions():
            if isinstance(instr, Intrinsic) and not instr.srcs and instr.components:
                name = instr.info.name.removeprefix("load_")
                value = _Values(instr, options, size).computed(name)
                if value is not None:
                    instr.replace_with(_shaped(before(instr), value, instr))
                    progress = True
        for load in accesses(function, modes.SYSTEM):
            variable = load.deref().root().variable
            if variable is not None and _lower_load(load, variable, _Values(load, options, size)):
                lowered.add(variable)
    drop_variables(shader, lowered - shader_usage(shader, modes.SYSTEM).keys())
    return progress or bool(lowered)


def _lower_load(load: Intrinsic, variable: Variable, values: _Values) -> bool:
    slot = "SYSTEM_VALUE_VERTEX_ID" if variable.builtin == "VertexId" else slot_name(variable, "")
    name, deref, type = slot.removeprefix("SYSTEM_VALUE_").lower(), load.deref(), variable.type
    if isinstance(type, Array) and type.length == 1:  # the sample mask
        type = type.element
    index = deref.constant_index() if deref.is_lane() else 0
    if load.info is not LOAD_DEREF or not is_pure(load) or not 0 <= index < type.components:
        return False
    if name != "instance_index" and f"load_{name}" not in INTRINSICS:
        return False
    value = values.computed(name) or values.load(name, type.bit_size, type.components)
    if deref.is_lane():
        value = values.builder.mov(lane(value, index))
    load.replace_uses(_shaped(values.builder, value, load))
    remove_access(load)
    return True


def _shaped(builder: Builder, value: Instr, model: Instr) -> Instr:
    if value.components > model.components:
        value = builder.vec([lane(value, index) for index in range(model.components)])
    return value if value.bit_size == model.bit_size else builder.alu(f"u2u{model.bit_size}", value)


def _fixed_size(shader: Shader) -> tuple[int, ...]:
    """The size of a workgroup; empty unless it is one constant for the whole module."""
    entries = shader.entry_points
    sizes = {_numbers(m.operands) for each in entries for m in each.modes if m.name == "LocalSize"}
    for symbol in shader.symbols:  # one that is the built-in WorkgroupSize overrides the modes
        if any([decoration.name == "BuiltIn" for decoration in symbol.decorations]):
            return _numbers(symbol.operands)
    return sizes.pop() if len(sizes) == len(entries) == 1 else ()


def _numbers(operands: list[Operand]) -> tuple[int, ...]:
    found = [each.value for each in operands if isinstance(each, Word)]
    found += [each.values[0] for each in operands if isinstance(each, Constant) and each.values]
    return tuple(found) if len(found) == 3 and all(found) else ()


class _Values:
    """Builds system values in 32 bits, just before one instruction."""

    def __init__(self, user: Instr, options: set[str], size: tuple[int, ...]) -> None:
        self.builder = before(user)
        self.builder.flags = self.builder.flags.without_bits(RELAXED | AUTHOR_TYPE)
        self._options = options
        self._size = size

    def load(self, name: str, bits: int, lanes: int) -> Instr:
        return self.builder.intrinsic(f"load_{name}", [], bits, lanes)

    def _value(self, name: str, lanes: int = 1) -> Instr:
        return self.computed(name) or self.load(name, 32, lanes)

    def computed(self, name: str) -> Instr | None:
        """None for one that the hardware gives."""
        alu, options = self.builder.alu, self._options
        if name == "instance_index":
            return alu("iadd", self._value("instance_id"), self._value("base_instance"))
        if name == "vertex_id" and "vertex_id_zero_based" in options:
            return alu("iadd", self._value("vertex_id_zero_base"), self._value("first_vertex"))
        if name == "workgroup_size" and self._size:
            return self.builder.const(32, self._size)
        if name == "global_invocation_id" and "has_cs_global_id" not in options:
            start = alu("imul", self._value("workgroup_id", 3), self._value("workgroup_size", 3))
            return alu("iadd", start, self._value("local_invocation_id", 3))
        if name == "local_invocation_index" and "lower_local_invocation_index" in options:
            place, size = self.load("local_invocation_id", 32, 3), self._value("workgroup_size", 3)
            row = alu("iadd", alu("imul", lane(place, 2), lane(size, 1)), lane(place, 1))
            return alu("iadd", alu("imul", row, lane(size, 0)), lane(place, 0))
        if name == "local_invocation_id" and "lower_cs_local_id_to_index" in options:
            return self._local_id()
        return None

    def _local_id(self) -> Instr:
        alu, index = self.builder.alu, self.load("local_invocation_index", 32, 1)
        if self._size[1:] == (1, 1):
            zero = whole(self.builder.integer(0))
            return self.builder.vec([whole(index), zero, zero])
        size = self._value("workgroup_size", 3)
        row = alu("udiv", index, lane(size, 0))
        x, y = alu("umod", index, lane(size, 0)), alu("umod", row, lane(size, 1))
        return self.builder.vec([whole(x), whole(y), whole(alu("udiv", row, lane(size, 1)))])
