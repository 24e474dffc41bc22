"""The names of shader stages. Ours are glslang's file suffixes."""

import os

from nirkit.ir.errors import NirError

_OTHER_NAMES = {
    "vert": "vertex vs",
    "tesc": "tess_ctrl tessellation_control tcs hull hs",
    "tese": "tess_eval tessellation_evaluation tes domain ds",
    "geom": "geometry gs",
    "frag": "fragment fs pixel ps",
    "comp": "compute cs",
    "task": "",
    "mesh": "",
    "rgen": "raygen",
    "rint": "intersection",
    "rahit": "any_hit",
    "rchit": "closest_hit",
    "rmiss": "miss",
    "rcall": "callable",
}
_ONLY_FOR_HLSL = ("hull", "hs", "domain", "ds", "pixel", "ps")  # alone, these name other files
STAGES = list(_OTHER_NAMES)
_BY_NAME = {name: stage for stage, rest in _OTHER_NAMES.items() for name in [stage, *rest.split()]}


def stage_named(name: str) -> str:
    """The stage that `frag`, `fragment` or `MESA_SHADER_FRAGMENT` means; empty if none."""
    return _BY_NAME.get(name.lower().removeprefix("mesa_shader_").replace(" ", "_"), "")


def stage_of_file(path: str) -> str:
    """The stage of `blur.frag`, `blur.frag.glsl` or `blur.ps.hlsl`; empty if it does not say."""
    suffix = os.path.splitext(path.removesuffix(".glsl").removesuffix(".hlsl"))[1][1:]
    return "" if suffix in _ONLY_FOR_HLSL and not path.endswith(".hlsl") else stage_named(suffix)


def require_stage(stage: str, path: str) -> str:
    if stage not in STAGES:
        raise NirError("the file's name does not say its stage; give one, as in -stage frag", path)
    return stage
