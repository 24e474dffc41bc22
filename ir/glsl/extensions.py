"""Extensions whose features core GLSL 4.50 has, at most under other names.

glslang does not know most of them, and would refuse a shader that requires one.
"""

_DESKTOP = """
    GL_AMD_conservative_depth GL_ARB_ES3_1_compatibility GL_ARB_arrays_of_arrays
    GL_ARB_compatibility GL_ARB_conservative_depth GL_ARB_cull_distance GL_ARB_draw_buffers
    GL_ARB_draw_instanced GL_ARB_fragment_coord_conventions GL_ARB_fragment_layer_viewport
    GL_ARB_shader_atomic_counters GL_ARB_shader_precision GL_ARB_texture_query_levels
    GL_EXT_gpu_shader4 GL_EXT_texture_array""".split()
_ES = """
    GL_EXT_clip_cull_distance GL_EXT_draw_buffers GL_EXT_frag_depth GL_EXT_separate_shader_objects
    GL_EXT_shader_texture_lod GL_EXT_shadow_samplers GL_OES_standard_derivatives
    GL_OES_texture_3D""".split()

NOW_CORE = frozenset(_DESKTOP + _ES)


def predefined_macros(profile: str) -> list[str]:
    """What a driver that takes SPIR-V would define, and `glslangValidator -E` may not."""
    return ["GL_SPIRV=100", *(f"{name}=1" for name in (_ES if profile == "es" else _DESKTOP))]
