import numpy as np
import pytest

from support.lavapipe import run_compute
from support.toolchain import assemble, compile_glsl, disassemble, validate

SHADER = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(constant_id = 3) const int BIAS = 0;
layout(constant_id = 4) const double WIDE = 0.0;
layout(binding = 0) buffer Data { float data[]; };
layout(set = 2, binding = 1) buffer Narrow { int8_t narrow[]; };
layout(binding = 5) uniform Scale { float scale; };
layout(push_constant) uniform Push { float offset; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    data[i] = data[i] * scale + offset + float(WIDE);
    narrow[i] = int8_t(BIAS + i);
}
"""


def test_every_kind_of_input_reaches_the_shader():
    after = run_compute(
        compile_glsl(SHADER),
        {0: np.float32([1, 2, 3]), (2, 1): np.zeros(4, np.int8)},
        groups=(2, 1, 1),
        uniforms={5: np.float32([10])},
        push=np.float32([0.5]),
        spec={3: -7, 4: np.float64(100)},
    )
    assert after[0].tolist() == [110.5, 120.5, 3]
    assert after[2, 1].tolist() == [-7, -6, 0, 0]


def test_validation_tells_good_from_bad():
    text = disassemble(compile_glsl(SHADER))
    validate(assemble(text))
    with pytest.raises(AssertionError, match="spirv-val failed"):
        validate(assemble(text.replace("OpFMul", "OpIMul")))
