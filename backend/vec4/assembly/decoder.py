"""Decode assembly to NIR, one instruction at a time, so that the interpreter can run it.

Each lane of a register or spill slot is a variable. So a wrong allocation gives a wrong result
here, just as it would on a machine.
"""

from __future__ import annotations

from nirkit.backend.vec4 import operations as ops
from nirkit.backend.vec4.assembly.attributes import apply_attributes
from nirkit.backend.vec4.assembly.interface import Interface
from nirkit.backend.vec4.assembly.reader import Assembly, read_assembly
from nirkit.backend.vec4.machine import LETTERS, Instruction, Operand
from nirkit.ir.core import modes
from nirkit.ir.core.constructs import If, Loop
from nirkit.ir.core.graph import Construct, Instr
from nirkit.ir.core.instructions import Deref, Intrinsic, LoadSymbol, Tex
from nirkit.ir.core.op_info import ATOMIC, FIRST_SOURCE, HAS_WRITE_MASK
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import UINT, Array, Image, Matrix
from nirkit.ir.edit.builder import Builder, lane
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.ops.intrinsics import INTRINSICS, LOAD_DEREF
from nirkit.ir.spirv.vocabulary import coordinate_lanes


def load_assembly(text: str, path: str) -> Shader:
    """A shader that does what the assembly does. Its line numbers are the assembly's."""
    from nirkit.ir.text.parser import parse_shader
    from nirkit.ir.validate import validate_shader

    assembly = read_assembly(text, path)
    shader = parse_shader(assembly.interface, path)
    if len(shader.entry_points) != 1 or not shader.entry_points[0].function.body.is_empty():
        line = assembly.interface.count("\n")
        raise assembly.error("the interface must have one entry point, with an empty body", line)
    _Decoder(assembly, shader).run()
    try:
        validate_shader(shader)
    except NirError as error:
        raise assembly.error(error.message, error.line or 1) from None
    return shader


class _Decoder:
    def __init__(self, assembly: Assembly, shader: Shader) -> None:
        self.assembly = assembly
        self.interface = Interface(shader)
        self.function = shader.entry_points[0].function
        self.builder = Builder(self.function.body.first)
        self.cells: dict[str, Variable] = {}
        self.open: list[tuple[Construct, int]] = []  # each with its line

    def run(self) -> None:
        for instruction in self.assembly.program.code:
            operation = instruction.operation
            self.builder.line = instruction.line
            if operation.name in ("else", "endif", "continuing", "endloop"):
                self._divide_or_close(operation)
            elif self.builder.block.jump is not None:
                raise self._error("this follows a jump, so it can never run")
            elif operation.kind == ops.CONTROL:
                self._control(instruction)
            elif operation is ops.SPILL:
                slot, source = instruction.operands
                self._write(f"s{slot.slot}", slot.swizzle, self._read(source), None)
            else:
                result = self._compute(instruction)
                picks = None if operation.per_lane else instruction.picks
                self._write(f"r{instruction.target}", instruction.lanes, result, picks)
        if self.open:
            raise self.assembly.error("this is never closed", self.open[-1][1])
        self.function.invalidate()

    def _control(self, instruction: Instruction) -> None:
        builder, operation = self.builder, instruction.operation
        if operation is ops.IF:
            self.open.append((builder.begin_if(self._read(instruction.operands[0])), builder.line))
        elif operation is ops.LOOP:
            self.open.append((builder.begin_loop(), builder.line))
        else:
            builder.jump(operation.nir_name)
        if len(self.open) > MAX_NESTING:
            raise self._error(f"control flow nests more than {MAX_NESTING} deep")

    def _divide_or_close(self, operation: ops.Operation) -> None:
        construct = self.open[-1][0] if self.open else None
        is_if = operation is ops.ELSE or operation is ops.ENDIF
        if construct is None or isinstance(construct, If) != is_if:
            raise self._error(f"{operation.name} has no open {'if' if is_if else 'loop'}")
        if operation is ops.ENDIF or operation is ops.ENDLOOP:
            self.builder.leave(self.open.pop()[0])
        elif self.builder.block.parent is not construct.bodies[0]:
            raise self._error(f"a second {operation.name}")
        elif isinstance(construct, Loop):
            self.builder.enter(construct.add_continue_body())
        else:
            self.builder.enter(construct.bodies[1])

    def _compute(self, instruction: Instruction) -> Instr:
        builder, operation, operands = self.builder, instruction.operation, instruction.operands
        if operation is ops.FILL:
            return self._read(operands[0])
        if operation.kind == ops.ALU:
            result = builder.alu(operation.nir_name, *[self._read(each) for each in operands])
            return builder.alu("fsat", result) if instruction.saturate else result
        instr: Instr
        if operation is ops.LOAD_SPEC:
            symbol = self.interface.symbols.get(operands[0].resource)
            if symbol is None or not symbol.type.components:
                raise self._error(f"no specialisation constant ${operands[0].resource} is declared")
            instr = LoadSymbol(symbol)
        elif operation.kind == ops.TEXTURE:
            instr = self._texture(instruction)
        else:
            instr = self._intrinsic(instruction)
        apply_attributes(instr, instruction.attributes)
        builder.insert(instr)
        if instruction.picks and max(instruction.picks) >= instr.components:
            raise self._error(f"the result has only {instr.components} lanes")
        return builder.alu("b2b32", instr) if instr.bit_size == 1 else instr

    def _texture(self, instruction: Instruction) -> Tex:
        tex = Tex(instruction.operation.name, "float32", 32, _width(instruction))
        for operand in instruction.operands:
            if operand.resource:
                tex.add_role(f"{operand.role}_deref", self._deref(operand))
            else:
                tex.add_role(operand.role, self._read(operand))
        return tex

    def _intrinsic(self, instruction: Instruction) -> Intrinsic:
        operation = instruction.operation
        instr = Intrinsic(INTRINSICS[operation.nir_name])
        result = instr.info.result
        if result is not None:
            instr.bit_size = 1 if result.base == "bool" else 32
            is_scalar = result.lanes == 1 or instr.info.traits & ATOMIC != 0
            instr.components = 1 if is_scalar else _width(instruction)
        for letter, operand in zip(operation.signature, instruction.operands, strict=True):
            if letter == ops.RESOURCE:
                instr.add_src(self._deref(operand))
            elif letter == ops.ADDRESS:
                instr.add_src(self._address(operand))
            elif letter == ops.BUFFER and "binding" in instruction.attributes:
                instr.add_src(self._buffer(instruction, operand))
            else:
                instr.add_src(self._read(operand))
        if result is not None and result.like == FIRST_SOURCE:
            instr.components = instruction.operands[0].width
        elif "coord" in instr.info.sources:
            self._check_coordinates(instr.deref(), instruction.operands[1])
        elif instr.info is LOAD_DEREF:
            deref = instr.deref()
            if deref.mode != modes.SYSTEM:
                raise self._error(f"${instruction.operands[0].resource} is no system value")
            instr.bit_size, instr.components = deref.type.bit_size, deref.type.components
        if instr.info.traits & HAS_WRITE_MASK:
            mask = instruction.attributes.get("mask", LETTERS[: instruction.operands[0].width])
            instr.write_mask = sum([1 << at for at, letter in enumerate(LETTERS) if letter in mask])
        return instr

    def _check_coordinates(self, image: Deref, coordinates: Operand) -> None:
        if not isinstance(image.type, Image):
            raise self._error(f"expected an image, not {image.type.name}")
        wanted = min(coordinate_lanes(image.type), 3)  # a cube's face and layer share a lane
        if coordinates.width < wanted:
            raise self._error(f"{image.type.name} has {wanted} coordinates")

    def _address(self, operand: Operand) -> Instr:
        offset = self.builder.integer(operand.offset)
        return self.builder.alu("iadd", self._read(operand), offset) if operand.width else offset

    def _buffer(self, instruction: Instruction, element: Operand) -> Instr:
        indices = {
            "desc_set": instruction.attributes.get("set", "0"),
            "binding": instruction.attributes["binding"],
            "desc_type": "UBO" if instruction.operation.nir_name == "load_ubo" else "SSBO",
        }
        return self.builder.intrinsic(
            "vulkan_resource_index", [self._read(element)], 32, 1, indices
        )

    def _deref(self, operand: Operand) -> Deref:
        variable = self.interface.variables.get(operand.resource)
        if variable is None:
            raise self._error(f"the interface declares no variable ${operand.resource}")
        root = self.builder.deref_var(variable)
        if not operand.width:
            return root
        if not (isinstance(variable.type, (Array, Matrix)) or variable.type.components > 1):
            raise self._error(f"${operand.resource} is not an array")
        index = operand.constants[0] if operand.constants else self._read(operand)
        return self.builder.deref_array(root, index)

    def _read(self, operand: Operand) -> Instr:
        builder = self.builder
        value: Instr
        if operand.constants:
            value = builder.const(32, operand.constants)
        else:
            name = f"s{operand.slot}" if operand.slot >= 0 else f"r{operand.register}"
            loads = {at: builder.load(self._cell(name, at)) for at in sorted(set(operand.swizzle))}
            value = builder.vec([lane(loads[at], 0) for at in operand.swizzle])
        if operand.absolute:
            value = builder.alu("fabs", value)
        return builder.alu("fneg", value) if operand.negate else value

    def _write(
        self, name: str, lanes: tuple[int, ...], value: Instr, picks: tuple[int, ...] | None
    ) -> None:
        for position, at in enumerate(lanes):
            part = self.builder.mov(lane(value, position if picks is None else picks[position]))
            self.builder.store(self._cell(name, at), part)

    def _cell(self, register: str, at: int) -> Deref:
        name = f"{register}_{LETTERS[at]}"
        if name not in self.cells:
            self.cells[name] = self.function.add_local(name, UINT)
        return self.builder.deref_var(self.cells[name])

    def _error(self, message: str) -> NirError:
        return self.assembly.error(message, self.builder.line)


def _width(instruction: Instruction) -> int:
    return int(instruction.attributes.get("width", max(instruction.picks) + 1))
