"""Values leave with the numeric types that their author gave them, wherever that shows."""

import re
import subprocess

import pytest

from nirkit.ir.core.flags import AS_FLOAT, AS_INT, AS_UINT, RELAXED, Flags
from nirkit.ir.spirv.importer import import_spirv
from support.execute import assert_same_results
from support.lowered import from_glsl, lowered, names_in, one_operation
from support.round_trip import emitted, round_trip
from support.toolchain import compile_glsl, disassemble

HEADER = """#version 310 es
precision mediump float;
layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform U { vec4 tap[24]; mat4 m; highp int n; mediump int small; };
layout(location = 0) in vec2 uv;
layout(location = 0) out highp vec4 colour;
"""


def optimized(main, declarations=""):
    before = compile_glsl(f"{HEADER}{declarations}\nvoid main() {{ {main} }}", "frag")
    return before, round_trip(before, optimized=True)


def relaxed_types(module, *instructions):
    listing = disassemble(module)
    relaxed = re.findall(r"OpDecorate (%\w+) RelaxedPrecision", listing)
    found = re.findall(rf"(%\w+) = (?:{'|'.join(instructions)}) %(\w+)", listing)
    return {type for id, type in found if id in relaxed}


@pytest.mark.parametrize(
    ("loop", "type"),
    [("int i = -4; i <= small; i++", "int"), ("uint i = 40000u; i < uint(n); i++", "uint")],
)
def test_a_relaxed_counter_keeps_its_sign(loop, type):
    main = f"highp float s = 0.0; for ({loop}) s += textureLod(image, uv + float(i), 0.0).x;"
    _, after = optimized(main + "colour = vec4(s);")
    assert relaxed_types(after, "OpPhi", "OpIAdd") == {type}


def test_relaxed_arithmetic_is_signed_though_its_user_wants_unsigned():
    declarations = "layout(location = 1) out highp uint word;"
    _, after = optimized("int a = small - 7; word = uint(a);", declarations)
    assert relaxed_types(after, "OpIAdd", "OpISub") == {"int"}


def test_a_relaxed_float_stays_one_beside_integer_bits():
    _, after = optimized(
        """float s = 0.0;
        for (highp int i = 0; i < n; i++) s += uv.x * s + uv.x;
        colour = vec4(s, 0, intBitsToFloat(n ^ 5), 0);"""
    )
    assert relaxed_types(after, "OpPhi") == {"float"}


def test_an_integer_of_unknown_type_is_not_relaxed():
    text = one_operation("iadd")
    for flags, types in (("!relaxed", set()), ("!relaxed !uint", {"v2uint"})):
        module = emitted(text.replace("%a0, %a1", f"%a0, %a1 {flags}"))
        assert relaxed_types(module, "OpIAdd") == types


def test_twins_of_different_types_lose_relaxed_precision():
    def merged(first, second):
        return Flags(RELAXED | first).merged(Flags(RELAXED | second)).bits

    assert merged(AS_INT, AS_INT) == RELAXED | AS_INT
    assert merged(AS_INT, AS_UINT) == AS_INT
    assert merged(AS_FLOAT, AS_UINT) == AS_UINT


def test_a_target_may_prefer_bit_operations_on_int():
    source = "layout(binding = 0) buffer B { int a, b; }; void main() { a %= 8; b *= 4; }"
    assert {"iand", "ishl"} <= set(names_in(lowered(from_glsl(source), "vec4")))


WEBGL = {
    "counted": """vec4 sum = vec4(0.0);
        for (int i = 0; i < 12; i++) sum += texture(image, uv + tap[2 * i].xy) * tap[2 * i + 1];
        colour = sum;""",
    "breaks": """float t = 0.5; bool hit = false;
        for (int i = 0; i <= 23; i++) {
            float d = tap[i].x;
            if (d < uv.y) { hit = true; break; }
            t += d * textureLod(image, uv, 0.0).x;
        }
        colour = vec4(t, hit, 0.0, 1.0);""",
    "nested, continues": """vec4 sum = vec4(0.0); float w = 1.0;
        for (int x = -1; x <= 1; x++)
            for (int y = 7; y > 0; y -= 2) {
                if (tap[y].a < uv.x) continue;
                if (tap[y].b < uv.y) { w += 2.0; continue; }
                sum += textureLod(image, vec2(x, y), 0.0);
                w += 1.0;
            }
        colour = sum + w;""",
    "swaps": """vec2 a = uv, b = tap[0].xy;
        for (float f = 0.0; f < 9.0; f += 0.25) {
            vec2 c = a; a = b; b = c + textureLod(image, vec2(f), 0.0).xy;
        }
        colour = vec4(a, b);""",
    "integers": """int k = uv.x > 0.5 ? 3 : -2;
        colour = vec4(k * 4, int(uv.y > 0.0) + small, n * 8, 1);""",
    "affine": "colour = m * vec4(uv, tap[0].x, 1.0) + (m * tap[1]).xyzx;",
    "switch": """vec4 v = vec4(uv, uv);
        switch (small) { case 0: break; case 1: v *= tap[1]; break; default: v += tap[2]; }
        colour = v;""",
}
FOR_HEADER = r"for \((\w+ )?(int|float) (\w+) = \S+; \3 [<>]=? \S+; \3(\+\+|--| [+-]= \S+)\)"


@pytest.mark.parametrize("name", WEBGL)
def test_spirv_cross_still_gives_webgl(name, tmp_path):
    before, after = optimized(WEBGL[name])
    assert_same_results(import_spirv(before), import_spirv(after))
    (tmp_path / "a.spv").write_bytes(after)
    command = ["spirv-cross", "--es", "--version", "100", "--output", "a.frag", "a.spv"]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run(["glslangValidator", "a.frag"], cwd=tmp_path, check=True)
    text = (tmp_path / "a.frag").read_text()
    assert not re.search(r"uint|<<|>>|BitsTo|while", text)
    assert len(re.findall(FOR_HEADER, text)) == text.count("for (") >= WEBGL[name].count("for (")
