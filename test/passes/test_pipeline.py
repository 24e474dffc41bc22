"""What must hold of -O as a whole: one test for each kind of fault that optimisers have had."""

import os
import re
import subprocess

import numpy as np
import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.core.instructions import Alu, Intrinsic, Tex
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.pipeline import ORDER, PIPELINE, optimize
from nirkit.passes.registry import find_pass
from support.lavapipe import run_compute
from support.snippets import instructions
from support.toolchain import compile_glsl, disassemble, validate

COMPUTE = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 16) in;
layout(binding = 0) buffer Cells { uvec4 cell[]; };
#define me gl_LocalInvocationIndex
"""
CELLS = np.random.default_rng(1).integers(0, 1 << 12, (16, 4), dtype=np.uint32)


def optimized(module):
    shader = import_spirv(module)
    context = Context()
    context.observers.append(lambda shader, step: validate_shader(shader))
    optimize(shader, context)
    return shader


def emitted(shader):
    module = emit_spirv(shader)
    validate(module)
    return module


def runs_alike(source, spec=None):
    """The disassembly after -O, once lavapipe has given the same bits before and after."""
    before = compile_glsl(COMPUTE + source)
    after = emitted(optimized(before))
    want, got = (run_compute(module, {0: CELLS}, spec=spec)[0] for module in (before, after))
    assert (want != CELLS).any()
    np.testing.assert_array_equal(got, want)
    return disassemble(after)


def test_the_pipeline_keeps_its_stated_order():
    names = [name for stage in PIPELINE for name in stage.passes]
    assert all(find_pass(name) for name in names)
    for first, second, reason in ORDER:
        assert names.index(first) < names.index(second), reason


def test_nothing_is_forwarded_or_merged_across_a_barrier():
    text = runs_alike("""shared uint votes;
        void main() {
            bool last = me == 15u;
            if (last) votes = 100u;
            barrier();
            atomicMax(votes, cell[me].z);
            barrier();
            if (last) cell[0].w = votes;
        }""")
    assert text.count("OpControlBarrier") == 2


def test_a_partial_store_is_not_widened():
    runs_alike("""shared uvec4 quad[4];
        void main() {
            quad[me / 4u][me % 4u] = cell[me].x;
            barrier();
            uvec4 all = quad[me / 4u];
            if (me % 2u == 0u) cell[me].yz = all.wx;
            else cell[me - 1u].w = all.y;
        }""")


def test_returns_leave_only_the_callees_loops():
    text = runs_alike("""uint lowest_run(uint word, uint width, inout uint tries) {
            for (uint shift = 0u; shift < 12u; shift++) {
                for (uint bit = 0u; bit <= width; bit++) {
                    tries++;
                    if (bit == width) return shift;
                    if ((word >> (shift + bit) & 1u) == 0u) break;
                }
                tries += 50u;
            }
            return 99u;
        }
        void main() {
            uint tries = 0u;
            for (uint width = 1u; width < 6u; width++)
                cell[me].y = cell[me].y * 7u + lowest_run(cell[me].x, width, tries);
            cell[me].z = tries;
        }""")
    assert "OpFunctionCall" not in text
    assert text.count("OpLoopMerge") <= 3


def test_precise_arithmetic_survives_inlining_and_a_loose_twin():
    text = runs_alike("""
        float rounded(float x) { precise float r = x + 8388608.0 - 8388608.0; return r; }
        void main() {
            float x = float(cell[me].x) / 8.0;
            cell[me].yz = floatBitsToUint(vec2(x + 8388608.0, rounded(x)));
        }""")
    assert text.count("NoContraction") >= 2


def test_specialisation_constants_are_not_folded():
    source = """layout(constant_id = 3) const uint ROUNDS = 1u;
        void main() {
            uint history[ROUNDS * 2u];
            for (uint k = 0u; k < ROUNDS * 2u; k++) history[k] = cell[me].x << k;
            cell[me].y = ROUNDS == 1u ? 0u : history[ROUNDS];
        }"""
    assert "SpecId 3" in runs_alike(source, spec={3: 4})


def test_unrolled_copies_keep_their_precision():
    text = runs_alike("""void main() {
            mediump float product = 1.0;
            highp float sum = 65536.0;
            [[unroll]] for (int k = 0; k < 3; k++) {
                highp float digit = float(cell[me][k] & 7u);
                mediump float small = digit;
                product *= small;
                sum += digit;
            }
            cell[me].xy = floatBitsToUint(vec2(product, sum));
        }""")
    relaxed = set(re.findall(r"OpDecorate (%\w+) RelaxedPrecision", text))
    products, sums = (set(re.findall(rf"(%\w+) = {op}", text)) for op in ("OpFMul", "OpFAdd"))
    assert "OpLoopMerge" not in text
    assert products and products <= relaxed
    assert sums and not sums & relaxed


def test_many_hinted_loops_become_values():
    loop = "[[unroll]] for (int k = 0; k < 4; k++) state[k] ^= state[(k + 1) & 3] * 9u;"
    text = runs_alike(f"""void main() {{
            uint state[4] = uint[](cell[me].x, cell[me].y, me, 5u);
            {loop * 12}
            cell[me] = uvec4(state[0], state[1], state[2], state[3]);
        }}""")
    assert not re.search("OpLoopMerge|OpVariable .* Function", text)


FRAGMENT = """#version 450
layout(location = 0) in vec2 st;
layout(location = 3) in float never_read;
layout(location = 0) out vec4 shade;
layout(binding = 0) uniform sampler2D base;
layout(binding = 7) uniform sampler2D switched_off;
layout(binding = 2) uniform Paint { float spare; vec4 ink; } paint;
void main() {
    vec4 texel = texture(base, st) * dFdx(st.x);
    const bool extra = false;
    shade = paint.ink;
    if (gl_FragCoord.x > 4.0) shade = texel;
    if (extra) shade += texture(switched_off, st);
}"""


def test_derivatives_stay_in_uniform_flow():
    shader = optimized(compile_glsl(FRAGMENT, "frag"))
    derivatives = [i for i in instructions(shader, Intrinsic) if i.info.name == "ddx"]
    convergent = derivatives + instructions(shader, Tex)
    assert [instr.block.parent.owner for instr in convergent] == [None, None]


def test_the_interface_stays():
    def interface(module):
        lines = disassemble(module).splitlines()
        return {line for line in lines if re.search(r"Decorate|OpMemberName", line)}

    before = compile_glsl(FRAGMENT, "frag")
    assert interface(emitted(optimized(before))) == interface(before)


SKINNED = """#version 450
layout(location = 0) in vec3 point;
layout(location = 1) in vec3 sway;
layout(binding = 0) uniform Scene { mat4 view, model; float wind; };
layout(location = 0) out vec3 moved;
invariant gl_Position;
void main() {
    vec3 push = sway * wind * 0.5;
    gl_Position = view * model * vec4(point * wind + push, 1.0);
#ifdef LIT
    moved = normalize(push * 2.0 + (model * vec4(point * wind, 1.0)).xyz);
#endif
}"""


def expression(value):
    """How a value is computed, as a tree that can be compared."""
    if isinstance(value, Alu):
        assert value.exact or value.op.result_type == "any"
        return (value.op.name, *[(expression(s.value), s.swizzle) for s in value.srcs])
    if isinstance(value, Intrinsic):
        return [
            step.variable.name if step.variable else step.index for step in value.deref().path()
        ]
    return value.values


def test_an_invariant_position_is_computed_alike_in_two_shaders():
    positions = []
    for flags in ((), ("-DLIT",)):
        shader = optimized(compile_glsl(SKINNED, "vert", flags=flags))
        stores = [i for i in instructions(shader, Intrinsic) if i.write_mask and i.deref().member]
        positions.append(expression(stores[0].srcs[1].value))
        text = disassemble(emitted(shader))
        assert "Invariant" in text and "OpMatrixTimesMatrix" in text
    assert positions[0] == positions[1]


@pytest.mark.parametrize(("source", "stage"), [(SKINNED, "vert"), (FRAGMENT, "frag")])
def test_the_hash_seed_changes_nothing(source, stage, tmp_path):
    path = tmp_path / "in.spv"
    path.write_bytes(compile_glsl(source, stage, flags=("-DLIT",)))
    outputs = {
        subprocess.check_output(["nirc", "-O", path], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
