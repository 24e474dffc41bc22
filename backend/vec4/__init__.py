"""A back end for a model of a vec4 machine. docs/vec4.md describes the machine and its assembly."""

from nirkit.backend.vec4.assembly.decoder import load_assembly
from nirkit.backend.vec4.assembly.reader import assembly_stats, is_assembly
from nirkit.backend.vec4.compiler import compile_shader

__all__ = ["assembly_stats", "compile_shader", "is_assembly", "load_assembly"]
