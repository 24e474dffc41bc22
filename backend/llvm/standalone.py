"""A shader's first entry point as a function for C. Specialisation constants keep their default."""

from __future__ import annotations

from nirkit.backend.llvm.compiler import object_file, processor_name
from nirkit.backend.llvm.header import write_header
from nirkit.backend.llvm.interface import Options, Program
from nirkit.backend.llvm.writer import write_program
from nirkit.ir.core.shader import Shader
from nirkit.ir.exec.interface.grid import Grid, Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.exec.run import find_entry


def _program(shader: Shader, name: str) -> tuple[Program, str]:
    entry, resources = find_entry(shader, ""), Resources(shader, Inputs())
    grid = Grid(shader, entry, Launch(), resources.symbols)
    program = write_program(shader, entry, resources, grid, Options(), name)
    return program, write_header(program, resources)


def write_text(shader: Shader, name: str = "") -> str:
    """It starts with its C header, as a comment."""
    program, header = _program(shader, name)
    return "".join(f"; {line}".rstrip() + "\n" for line in header.splitlines()) + program.text


def write_object(shader: Shader, name: str = "") -> tuple[bytes, str]:
    """For this processor, with its C header."""
    program, header = _program(shader, name)
    note = f"/* The object file needs the instructions of LLVM's CPU '{processor_name()}'. */\n"
    return object_file(program.text), note + header
