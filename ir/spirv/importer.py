"""SPIR-V to the IR.

The readers check what they rely on, and the validator checks what they built. Anything else that
a garbled module trips in them is reported as a fault of the instruction that was being read.
"""

from __future__ import annotations

from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.spread import spread_access
from nirkit.ir.errors import NirError, warn
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.ir.spirv.binary import read_words, split_instructions
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader.decorations import refuse_unread
from nirkit.ir.spirv.reader.functions import declare_function, read_function
from nirkit.ir.spirv.reader.module import Module
from nirkit.ir.spirv.reader.sections import Sections
from nirkit.ir.spirv.reader.values import malformed
from nirkit.ir.validate import validate_shader


def import_spirv(data: bytes, entry: str = "", whole_products: bool = False) -> Shader:
    """The module as a shader: with `entry`, only the entry points of that name.

    With `whole_products`, every matrix product is kept as an exact one is, and the emitter will
    form no others.
    """
    words = read_words(data)
    instructions = split_instructions(words)
    module = Module()
    module.environment.version = words[1]
    if whole_products:
        module.whole_products = True
        module.shader.info[vocabulary.WHOLE_PRODUCTS] = "true"
    try:
        _read(module, instructions, entry)
    except (LookupError, AssertionError, TypeError, ValueError, RecursionError) as error:
        raise malformed(f"{_describe(module.current)} has operands that do not fit it") from error
    try:
        validate_shader(module.shader)
    except NirError as error:
        raise malformed(error.message) from error
    if module.spreads:
        spread_access(module.shader, module.marks)
    if module.left_out_debug_info:
        warn(f"the {module.left_out_debug_info} instructions are left out: Vulkan has no such set")
    return module.shader


def _read(module: Module, instructions: list[list[int]], entry: str) -> None:
    outside: list[list[int]] = []
    functions: list[list[list[int]]] = []
    current = outside
    for inst in instructions:
        if inst[0] == op.OpFunction and current is outside:
            current = [inst]
            functions.append(current)
        elif inst[0] == op.OpFunctionEnd and current is not outside:
            current = outside
        else:
            current.append(inst)
    if current is not outside or not functions:
        raise NirError("the SPIR-V module is truncated: it does not end with a whole function")
    sections = Sections(module, outside)
    sections.read()
    for code in functions:
        declare_function(module, code)
    sections.read_entry_points(entry)
    for id, signature in module.functions.items():
        signature.function.name = signature.function.name or f"function{id}"
        if not entry:
            module.want(id)
    while module.wanted:
        read_function(module, module.wanted.pop())
    refuse_unread(module)
    module.shader.functions = [each.function for each in module.functions.values() if each.wanted]


def _describe(inst: list[int]) -> str:
    info = grammar.instruction(inst[0])
    if info is None:
        return f"opcode {inst[0]}"
    position = int(info.has_type) + 1
    return (
        f"%{inst[position]} = {info.name}"
        if info.has_result and len(inst) > position
        else info.name
    )
