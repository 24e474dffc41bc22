"""A comparison must notice a wrong rewrite, and must let every legal one pass."""

import random

import pytest

from nirkit.ir.core.instructions import Alu
from nirkit.ir.exec.compare import Reference, compare
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.spirv.importer import import_spirv
from support.execute import as_shader
from support.random_shader import random_shader
from support.toolchain import compile_glsl

FRAGMENT = """#version 450
layout(location = 0) in vec4 v; layout(location = 1) flat in ivec2 k;
layout(location = 0) out float r; layout(binding = 0) uniform sampler2D t;
void main() { float a = v.x, b = v.y, c = v.z, unset; BODY; }"""
COMPUTE = """#version 450
layout(local_size_x = 4) in; layout(binding = 0) buffer B { int n[]; };
shared int s[4];
void main() { uint me = gl_GlobalInvocationID.x, i = gl_LocalInvocationIndex; BODY; }"""


def outcome(before, after, template=FRAGMENT, **options):
    stage = "frag" if template is FRAGMENT else "comp"
    shaders = [
        import_spirv(compile_glsl(template.replace("BODY", b), stage)) for b in (before, after)
    ]
    return compare(*shaders, **options)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("r = (a + b * 1000) - b * 1000", "r = a"),
        ("r = a * (b - c)", "r = a * b - a * c"),
        ("r = mix(a, b, c)", "r = a + c * (b - a)"),
        ("r = pow(a, 40.0)", "r = exp2(40 * log2(a))"),
        ("r = floor(a * 49 / 49 / a) + b", "r = 1 + b"),
        ("r = k.x == 1 ? a : unset", "r = a"),
        ("r = a / b * 0.0", "r = 0"),
        ("r = k.x == 1 ? atan(a * 0.0, -1.0) : b", "r = k.x == 1 ? atan(0.0, -1.0) : b"),
        ("r = texture(t, vec2(a * 3 * b, c)).r", "r = texture(t, vec2(a * (3 * b), c)).r"),
        ("float x[2] = float[](a, b); r = x[k.x]", "r = k.x == 0 ? a : b"),
        ("r = b; if (k.x == 1 && (a + b) + c > a + (b + c)) r = 7", "r = b"),
    ],
)
def test_a_legal_rewrite_passes(before, after):
    found = outcome(before, after)
    assert found.verdict == "same", found.message


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("r = a * b + c", "r = a * b * 1.0001 + c"),
        ("precise float x = (a + b) + c; r = x", "precise float x = a + (b + c); r = x"),
        ("precise float x = a + 0.0; r = x", "r = a"),
        ("r = k.x / 2", "r = k.x >> 1"),
        ("r = a < b ? 1 : 0", "r = a <= b ? 1 : 0"),
        ("r = 0", "r = unset"),
        ("r = a", "r = a; if (b > 0.9) discard"),
        ("r = a", ""),
        ("r = textureLod(t, v.xy, 1).r", "r = textureLod(t, v.xy, 2).r"),
        ("r = dFdx(a)", "r = dFdy(a)"),
        ("r = 0; for (float x = 0; x < 2; x += 0.5) r += a", "r = a * 5"),
        ("r = a", "r = a; while (r == r) {}"),
    ],
)
def test_a_wrong_rewrite_is_noticed(before, after):
    assert outcome(before, after).verdict == "different"


def test_a_difference_shows_the_inputs_and_both_results():
    lines = outcome("r = k.x + 1", "r = k.x + 2").message.splitlines()
    number = int(lines[-1].removeprefix("  k = (").split(",")[0])
    assert lines[0] == "pixel (0, 0): r differs, and must keep its bits"
    assert lines[1:3] == [f"  before: r = {number + 1}.0", f"  after:  r = {number + 2}.0"]
    assert lines[3] == "inputs (nir-run -random 0 -spread 0 -size 16x8):"


def test_exact_and_lowering_move_the_line():
    assert outcome("r = a * (b - c)", "r = a * b - a * c", exact=True).verdict == "different"
    division = "precise float x = a / b; r = x", "precise float x = a * (1 / b); r = x"
    assert outcome(*division).verdict == "different"
    assert outcome(*division, lowering=True).verdict == "same"
    remainder = "uint n = k.x, d = k.y; r = n % d", "uint n = k.x, d = k.y; r = n - n / d * d"
    assert outcome(*remainder).verdict == "different"
    assert outcome(*remainder, lowering=True).verdict == "same"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        # Without a barrier, what a neighbour stores need not be seen.
        (
            "n[me] = 5; n[0] = int(me); n[me + 8] = n[0]",
            "n[me] = 5; n[0] = int(me); n[me + 8] = int(me)",
            "same",
        ),
        (
            "s[i] = n[me]; barrier(); n[me] = s[3 - i]",
            "s[i] = n[me]; barrier(); n[me] = s[i]",
            "different",
        ),
        ("n[0] = n[me * 64 + 1]", "n[0] = n[me * 64 + 1] + int(me == 0)", "different"),
        ("atomicAdd(n[0], 2)", "atomicAdd(n[0], 3)", "different"),
        ("n[me] = 1", "n[me] = 1; n[me + 8] = 9", "different"),
        ("n[me] = s[i]", "n[me] = 1", "could-not-run"),
        ("while (me < 100) {} n[me] = 1", "n[me] = 1", "could-not-run"),
    ],
)
def test_buffers_and_races(before, after, verdict):
    assert outcome(before, after, COMPUTE).verdict == verdict


def test_a_longer_shader_is_given_more_steps(monkeypatch):
    monkeypatch.setattr("nirkit.ir.exec.compare._FIRST_STEP_LIMIT", 10)
    loops = "for (int j = 0; j < 4; j++) n[me] += j;" * 3
    assert outcome(loops, "n[me] += 18", COMPUTE).verdict == "same"


def test_most_planted_faults_in_random_shaders_are_noticed():
    swaps = {"fadd": "fmul", "iadd": "isub"}
    noticed = 0
    for seed in range(10):
        shader = as_shader(random_shader(seed, statements=4))
        reference = Reference(shader)
        assert reference.check(shader).verdict == "same"
        alus = [i for i in shader.functions[-1].body.last.instructions() if isinstance(i, Alu)]
        victim = random.Random(seed).choice([alu for alu in alus if alu.op.name in swaps])
        victim.op = OPCODES[swaps[victim.op.name]]
        noticed += reference.check(shader).verdict == "different"
    assert noticed >= 8


@pytest.mark.parametrize("test", ["mode > 0", "mode == 0"])
def test_both_sides_of_a_uniform_switch_run(test):
    """The long side must not be cut off by a step limit that the short side set."""
    template = FRAGMENT.replace(
        "void main", "layout(binding = 1) uniform U { int mode; }; void main"
    )
    body = f"r = a; if ({test}) return; for (int i = 0; i < 300; i++) r += b; r *= SCALE"
    sources = [template.replace("BODY", body.replace("SCALE", n)) for n in ("2", "3")]
    shaders = [import_spirv(compile_glsl(source, "frag")) for source in sources]
    assert compare(*shaders).verdict == "different"
