"""Small shaders for the tests of lowering and of the vec4 back end."""

from nirkit.backend.lowering import lower
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.types import numeric
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from support.execute import as_shader
from support.toolchain import compile_glsl


def from_glsl(source, stage="comp", env="vulkan1.1"):
    return import_spirv(compile_glsl("#version 450\n" + source, stage, env))


def lowered(source, target=None, options=(), context=None):
    """A lowered and validated copy of a shader, or of its text."""
    shader = clone_shader(as_shader(source))
    lower(shader, target, list(options), context or Context())
    validate_shader(shader)
    return shader


def names_in(shader):
    """The name of each ALU operation and intrinsic."""
    return [
        instr.op.name if isinstance(instr, Alu) else instr.info.name
        for function in shader.functions
        for instr in function.instructions()
        if isinstance(instr, Alu | Intrinsic)
    ]


def one_operation(name, bits=32, lanes=2, exact=False):
    """A vertex shader that applies an opcode to its inputs. Booleans come from and go to uints."""
    op = OPCODES[name]
    declarations, code = ["shader: MESA_SHADER_VERTEX"], []
    operands = zip(op.source_types, op.source_bits, op.source_sizes, strict=True)
    for n, (kind, size, count) in enumerate(operands):
        type = _type(kind, size or (1 if kind == "bool" else bits), count or lanes)
        declarations.append(f"decl_var shader_in {type} in{n} location={2 * n}")
        code += [f"%d{n} = deref_var &in{n}", f"%in{n} = @load_deref (%d{n})"]
        if kind == "bool":
            test = "ine32" if size == 32 else "ine"
            code += [f"%z{n} = load_const (0)", f"%a{n} = {test} %in{n}, %z{n}"]
        else:
            code.append(f"%a{n} = mov %in{n}")
    arguments = ", ".join(f"%a{n}" for n in range(len(op.source_types)))
    code.append(f"%result = {name}{'!' * exact} {arguments}")
    code.append(f"%value = {'b2i32' if op.result_type == 'bool' else 'mov'} %result")
    type = _type(op.result_type, op.result_bits or bits, op.result_size or lanes)
    declarations.append(f"decl_var shader_out {type} result location=0")
    code += ["%out = deref_var &result", "@store_deref (%out, %value)"]
    return "\n".join([*declarations, "impl main {", *code, "}"])


def _type(kind, bits, lanes):
    if kind == "bool":
        return numeric("uint", 32, lanes).name
    return numeric("uint" if kind == "any" else kind, bits, lanes).name
