"""The other half of a graphics pipeline, for a vertex or fragment shader that comes alone.

A driver links the two stages. It drops outputs that nothing reads, and folds inputs that are
constant or equal. So a stand-in reads every output, or gives each input a value of its own.
"""

import itertools

import nirkit
from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.shader import EntryPoint, Shader, Variable
from nirkit.ir.core.types import FLOAT, INT, Decoration, Struct, Type, numeric
from nirkit.ir.core.varyings import Slot, type_of_one
from nirkit.ir.edit.builder import Builder, lane, whole
from nirkit.tools.gpu.interface import user_slots

_VEC4 = numeric("float", 32, 4)


def vertex_shader_for(fragment: Shader) -> bytes:
    """Three vertices cover the screen. Floats run from 0 to about 1 across it; integers are 0."""
    stage = _StandIn("vertex", fragment)
    build = stage.builder
    index = build.load(stage.built_in("VertexIndex", INT, modes.SYSTEM))
    corner = [
        build.alu("i2f32", build.alu("iand", bits, build.integer(2)))
        for bits in (build.alu("ishl", index, build.integer(1)), index)
    ]
    clip = [build.alu("fadd", build.alu("fadd", each, each), build.real(-1)) for each in corner]
    position = build.vec([whole(each) for each in (*clip, build.real(0.5), build.real(1))])
    build.store(stage.built_in("Position", _VEC4, modes.SHADER_OUT), position)
    serial = itertools.count(1)
    for slot in user_slots(fragment, modes.SHADER_IN):
        type, values = slot.numeric, []
        for component in range(type.components):
            value = build.alu("fmul", corner[component % 2], build.real(1 - next(serial) / 4096))
            if (type.base, type.bit_size) != ("float", 32):
                value = build.alu(f"f2{type.base[0]}{type.bit_size}", value)
            values.append(whole(value))
        build.store(stage.facing(slot, modes.SHADER_OUT), build.vec(values))
    return stage.module()


def fragment_shader_for(vertex: Shader) -> bytes:
    stage = _StandIn("fragment", vertex)
    build = stage.builder
    # Each step depends on the pixel, so the driver cannot move it into the vertex shader.
    pixel = build.mov(lane(build.load(stage.built_in("FragCoord", _VEC4, modes.SYSTEM)), 0))
    total: Instr = pixel
    for slot in user_slots(vertex, modes.SHADER_OUT):
        type = slot.numeric
        value: Instr = build.load(stage.facing(slot, modes.SHADER_IN))
        if type.base != "float" or type.bit_size == 64:
            stage.varyings[slot.variable].interpolation = "flat"
        if (type.base, type.bit_size) != ("float", 32):
            value = build.alu(f"{type.base[0]}2f32", value)
        for component in range(type.components):
            total = build.alu("fmul", build.alu("fadd", total, lane(value, component)), pixel)
    colour = stage.declare(FLOAT, modes.SHADER_OUT)
    colour.location = 0
    build.store(build.deref_var(colour), total)
    return stage.module()


class _StandIn:
    def __init__(self, stage: str, other: Shader) -> None:
        self.other = other
        self.shader = Shader()
        function = self.shader.add_function("main")
        entry = EntryPoint("main", stage, function)
        if stage == "fragment":
            entry.modes.append(Decoration("OriginUpperLeft"))
        self.shader.entry_points.append(entry)
        self.builder = Builder(function.body.last)
        self.varyings: dict[Variable, Variable] = {}  # ours, by the other stage's

    def declare(self, type: Type, mode: int) -> Variable:
        variable = Variable(f"v{len(self.shader.variables)}", type, mode)
        self.shader.variables.append(variable)
        return variable

    def built_in(self, name: str, type: Type, mode: int) -> Deref:
        variable = self.declare(type, mode)
        variable.builtin = name
        return self.builder.deref_var(variable)

    def facing(self, slot: Slot, mode: int) -> Deref:
        """Our end of the other stage's slot."""
        theirs = slot.variable
        if theirs not in self.varyings:
            ours = self.varyings[theirs] = self.declare(type_of_one(theirs, self.other.stage), mode)
            ours.location, ours.component = theirs.location, theirs.component
            ours.interpolation, ours.precision = theirs.interpolation, theirs.precision
        deref = self.builder.deref_var(self.varyings[theirs])
        for index in slot.path:
            is_member = isinstance(deref.type, Struct)
            deref = (self.builder.deref_struct if is_member else self.builder.deref_array)(
                deref, index
            )
        return deref

    def module(self) -> bytes:
        nirkit.lower(self.shader)
        return nirkit.emit(self.shader)
