"""The names of shader stages. Ours are glslang's file suffixes."""

import os

_OTHER_NAMES = {
    "vert": "vertex vs",
    "tesc": "tess_ctrl tessellation_control tcs",
    "tese": "tess_eval tessellation_evaluation tes",
    "geom": "geometry gs",
    "frag": "fragment fs",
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
STAGES = list(_OTHER_NAMES)
_BY_NAME = {name: stage for stage, rest in _OTHER_NAMES.items() for name in [stage, *rest.split()]}


def stage_named(name: str) -> str:
    """The stage that `frag`, `fragment` or `MESA_SHADER_FRAGMENT` means; empty if none."""
    return _BY_NAME.get(name.lower().removeprefix("mesa_shader_").replace(" ", "_"), "")


def stage_of_file(path: str) -> str:
    """The stage of `blur.frag`, `blur.fs` or `blur.frag.glsl`; empty if the name does not say."""
    return stage_named(os.path.splitext(path.removesuffix(".glsl"))[1][1:])
