"""Shaders that the float contract is about, for the tests of the passes and of the comparison."""

from nirkit.ir.spirv.importer import import_spirv
from support.toolchain import compile_glsl

_TEMPLATE = """#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer B {
    float x, s, t, o, d; vec2 v, p; vec3 n, q; vec4 vertex; mat4 view, model;
    double xd, od, dd; mediump vec3 nm, qm; mediump mat4 viewm, modelm;
    vec4 r;
};
mat4 combine(mat4 a, mat4 b) { return a * b; }
vec4 apply(mat4 m, vec4 u) { return m * u; }
float guard(float a) { return a + 1e-6; }
float boost(float a) { return a * 1e20; }
void main() { BODY; }"""


def module(body):
    """SPIR-V of a compute shader whose `body` reads the members above and writes `r`."""
    return compile_glsl(_TEMPLATE.replace("BODY", body), "comp")


def shader(body):
    return import_spirv(module(body))
