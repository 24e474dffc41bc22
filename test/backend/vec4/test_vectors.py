"""The vec4 target does in one instruction what needs only one; a scalar target stays scalar."""

from nirkit.backend.options import resolve_options
from nirkit.backend.vec4 import compile_shader
from nirkit.ir.core.instructions import Alu
from nirkit.ir.edit.clone import clone_shader
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.execute import assert_pass_keeps_results, assert_same_results
from support.lowered import from_glsl, lowered, names_in
from support.snippets import instructions, shader_text


def test_exact_arithmetic_is_vectorised():
    text = shader_text(
        "%x = fmul! %a.x, %a.z\n%y = fmul! %a.y, %a.w\n%result = vec4 %x, %y, %b.x, %b.y"
    )
    after = lowered(text, "vec4")
    products = [alu for alu in instructions(after, Alu) if alu.op.name == "fmul"]
    assert [(alu.components, alu.exact) for alu in products] == [(2, True)]
    assert_same_results(text, after)
    assert names_in(assert_pass_keeps_results(text, "vectorize")).count("fmul") == 2


def test_a_vector_that_is_read_by_lanes_is_loaded_once():
    source = """
        layout(binding = 0) uniform U { vec4 k; }; layout(location = 0) in vec4 a;
        layout(location = 0) out vec4 o; layout(location = 1) out float s;
        void main() { s = a.x * a.y + a.z * a.w + k.x / k.w; o = a * a; }"""
    before = from_glsl(source, "frag")
    after = lowered(before, "vec4")
    assembly = compile_shader(after)
    assert assembly.count("ld_input") == assembly.count("ld_ubo") == 1
    assert_same_results(before, after)


def test_a_constant_table_is_filled_once():
    source = """
        layout(local_size_x = 4) in; layout(binding = 0) buffer B { uint d[]; };
        const uint T[5] = uint[](7, 1, 9, 4, 2), U[5] = uint[](7, 1, 9, 4, 3);
        uint t(uint x) { return T[x % 5u]; }
        void main() {
            uint h = d[gl_GlobalInvocationID.x];
            h += t(h); h += t(h + 1u); h += t(h + 2u);
            d[gl_GlobalInvocationID.x] = h + U[h % 5u];
        }"""
    before = from_glsl(source)
    after = lowered(before, "vec4")
    assert after.info["scratch_size"] == "40" and names_in(after).count("store_scratch") == 10
    assert_same_results(before, after)


def test_scalar_code_stays_scalar_under_lower_to_scalar():
    source = """
        layout(binding = 0) uniform U { mat4 p, v; }; layout(location = 0) in vec4 a;
        layout(location = 0) out vec4 o;
        void main() { gl_Position = p * v * a; o = a * p * a.x + dot(a, v[1]); }"""
    before = lowered(from_glsl(source, "vert"), options=["lower_to_scalar"])
    for options, is_scalar in (([], False), (["lower_to_scalar"], True)):
        after, context = clone_shader(before), Context()
        context.options = resolve_options(options)
        optimize(after, context)
        operands = [s for alu in instructions(after, Alu) if not is_move(alu) for s in alu.srcs]
        assert all(len(src.swizzle) == 1 for src in operands) == is_scalar
        assert_same_results(before, after)
