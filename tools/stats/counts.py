"""Count what is in a shader. Each instruction counts once, however often it would run."""

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import If, Loop, Switch
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import Alu, Call, Const, Deref, Intrinsic, Tex, Undef
from nirkit.ir.core.op_info import LOADS, STORES
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.varyings import cells_per_lane, varying_slots
from nirkit.tools.driver.files import decode, display_name, is_spirv, read_bytes
from nirkit.tools.driver.frontend import Import, Input, load_shader

Counts = dict[str, int]

_NAMES = "instructions alu alu_lanes memory local texture phis ifs switches loops calls".split()


def count_file(path: str) -> Counts:
    source = Input(display_name(path), read_bytes(path))
    if is_spirv(source.data):
        return {**count_shader(load_shader(source, Import())), "bytes": len(source.data)}
    if not path.endswith((".nir", ".spv")):
        from nirkit.backend.vec4 import assembly_stats, is_assembly

        text = decode(source.data, path)
        if path.endswith(".vec4") or is_assembly(text):
            return assembly_stats(text, source.path)
    return count_shader(load_shader(source, Import()))


def count_shader(shader: Shader) -> Counts:
    counts = dict.fromkeys(_NAMES, 0)
    for function in shader.functions:
        for block in function.blocks():
            counts["ifs"] += isinstance(block.next, If)
            counts["switches"] += isinstance(block.next, Switch)
            counts["loops"] += isinstance(block.next, Loop)
            for instr in block.instructions():
                counts["instructions"] += not isinstance(instr, (Const, Undef))
                if kind := _kind(instr):
                    counts[kind] += 1
                if kind == "alu":
                    counts["alu_lanes"] += max(len(src.swizzle) for src in instr.srcs)
    return counts | _count_varyings(shader)


def _count_varyings(shader: Shader) -> Counts:
    """Those that are declared between this stage and another, but for built-ins."""
    slots = varying_slots(shader, modes.SHADER_IN), varying_slots(shader, modes.SHADER_OUT)
    return {
        "varyings": sum(len(s.cells) * cells_per_lane(s.type) for side in slots for s in side),
        "locations": sum(len({cell // 4 for s in side for cell in s.cells}) for side in slots),
    }


def _kind(instr: Instr) -> str:
    if isinstance(instr, Alu):
        return "" if instr.op.is_move else "alu"
    if isinstance(instr, Intrinsic) and instr.info.known:
        info = instr.info
        reached = info.reads | info.writes
        if info.traits & (LOADS | STORES):
            for src in instr.srcs[: info.derefs]:
                reached |= src.value.mode if isinstance(src.value, Deref) else 0
        reached &= ~modes.OTHER
        return "memory" if reached & ~modes.TEMPORARY else "local" if reached else ""
    return {Tex: "texture", Phi: "phis", Call: "calls"}.get(type(instr), "")
