"""Subgroup operations: the interpreter against lavapipe, and the way through SPIR-V and -O."""

import re

import numpy as np
import pytest

from nirkit.ir.core.instructions import Intrinsic, Opaque
from nirkit.ir.errors import NirError
from nirkit.ir.exec import report
from nirkit.ir.exec.compare import compare
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.run import run
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.analysis.divergence import function_divergence
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.lavapipe import run_compute
from support.round_trip import emitted, round_trip
from support.snippets import instructions
from support.toolchain import compile_glsl, disassemble

EXTENSIONS = "basic vote ballot shuffle shuffle_relative arithmetic clustered quad".split()
WIDTH = 20  # no multiple of a subgroup's size, so the last subgroup is partial


def module_of(body, functions="", width=WIDTH, more=()):
    names = [*(f"GL_KHR_shader_subgroup_{name}" for name in EXTENSIONS), *more]
    source = f"""#version 450
        {"".join(f"#extension {name} : require{chr(10)}" for name in names)}
        layout(local_size_x = {width}) in;
        layout(binding = 0) buffer B {{ uint v[]; }};
        {functions}
        void main() {{
            uint i = gl_LocalInvocationIndex, x = v[i], lane = gl_SubgroupInvocationID;
            {body}
        }}"""
    return compile_glsl(source, "comp")


def interpreted(shader, data, size):
    result = run(shader, Inputs({"v": data}), Launch(subgroup_size=size))
    (memory,) = result.resources.heap.buffers.values()
    return memory.data.view(np.uint32)[: len(data)]


def lavapipe_size():
    return int(run_compute(module_of("v[0] = gl_SubgroupSize;"), {0: np.zeros(WIDTH, "u4")})[0][0])


def operations(module):
    return set(re.findall(r"Op(?:GroupNonUniform|Subgroup)\w+", disassemble(module)))


KINDS = ("", "Inclusive", "Exclusive")
ANYWHERE = [
    *(f"subgroup{k}{op}(x)" for k in KINDS for op in "Add Mul Min Max And Or Xor".split()),
    *(f"subgroup{k}{op}(int(x))" for k in KINDS for op in ("Min", "Max")),
    *(f"subgroup{k}{op}(x % 3u == 0u)" for k in KINDS for op in ("And", "Or", "Xor")),
    *(
        f"floatBitsToUint(subgroup{k}{op}(float(x % 4u) + 0.5))"
        for k in KINDS
        for op in ("Add", "Mul", "Min", "Max")
    ),
    "subgroupAdd(uvec2(x, i)).y",
    "subgroupElect()",
    "subgroupAny(x % 5u == 0u)",
    "subgroupAll(x % 5u != 0u)",
    "subgroupAllEqual(uvec2(1u, i / 12u))",
    "subgroupAllEqual(float(i / 12u))",
    "subgroupBroadcastFirst(x)",
    "subgroupBallot(x % 2u == 0u).x",
    "subgroupBallotBitCount(uvec4(x))",
    "subgroupBallotInclusiveBitCount(uvec4(x))",
    "subgroupBallotExclusiveBitCount(uvec4(x))",
    "subgroupBallotFindLSB(subgroupBallot(true))",
    "subgroupBallotFindMSB(subgroupBallot(true))",
    "subgroupBallotBitExtract(uvec4(x), i % 4u)",
    "subgroupInverseBallot(uvec4(0xa6u))",
    *(f"gl_Subgroup{name}Mask.x" for name in ("Eq", "Ge", "Gt", "Le", "Lt")),
    "lane",
    "gl_SubgroupID",
]
# Each reads an invocation that is there only if all of them are active.
ALL_ACTIVE = [
    "subgroupBroadcast(x, 2u)",
    "subgroupShuffle(x, x % 4u)",
    "subgroupShuffleXor(x, 3u)",
    "subgroupShuffleUp(x, 1u) * uint(lane > 0u)",
    "subgroupShuffleDown(x, 2u) * uint(lane < 2u)",
    "subgroupQuadBroadcast(x, 1u)",
    *(f"subgroupQuadSwap{way}(x)" for way in ("Horizontal", "Vertical", "Diagonal")),
]


@pytest.mark.parametrize(
    ("guard", "expressions"),
    [("true", ANYWHERE + ALL_ACTIVE), ("(x & 48u) != 0u", ANYWHERE)],
    ids=["all-active", "some-active"],
)
def test_results_are_lavapipes(guard, expressions):
    stores = [f"v[{(n + 1) * WIDTH}u + i] = uint({e});" for n, e in enumerate(expressions)]
    module = module_of(f"if ({guard}) {{ {' '.join(stores)} }}")
    data = np.zeros((len(expressions) + 1) * WIDTH, np.uint32)
    data[:WIDTH] = np.random.default_rng(1).integers(0, 2**32, WIDTH)
    expected = run_compute(module, {0: data})[0].reshape(-1, WIDTH)[1:]
    shader, rewritten = import_spirv(module), round_trip(module, optimized=True)
    assert not instructions(shader, Opaque)
    assert operations(rewritten) == operations(module)
    for found in (interpreted(shader, data, lavapipe_size()), run_compute(rewritten, {0: data})[0]):
        rows = zip(expressions, expected, found.reshape(-1, WIDTH)[1:], strict=True)
        assert [name for name, wanted, got in rows if (wanted != got).any()] == []


@pytest.mark.parametrize("size", [1, 4, 32, 64, 128])
def test_the_size_decides_who_works_together(size):
    body = """v[i] = subgroupAdd(1u); v[128u + i] = subgroupBallotBitCount(gl_SubgroupLeMask);
        v[256u + i] = subgroupBallotFindMSB(subgroupBallot(true));
        v[384u + i] = subgroupClusteredAdd(i, 1u);"""
    found = interpreted(import_spirv(module_of(body, width=128)), np.zeros(512, "u4"), size)
    own = np.arange(128)
    assert found.tolist() == [*[size] * 128, *(own % size + 1), *[size - 1] * 128, *own]


def test_a_partial_subgroup_counts():
    """Debian's lavapipe gives another number here, so the specification is the judge."""
    shader = import_spirv(module_of("v[i] = gl_NumSubgroups;"))
    assert interpreted(shader, np.zeros(WIDTH, "u4"), 8).tolist() == [3] * WIDTH


def test_clusters_and_the_older_instructions_come_back_as_they_went():
    body = """v[i] = subgroupClusteredAdd(i, 4u);"""
    module = round_trip(module_of(body), optimized=True)
    found = interpreted(import_spirv(module), np.zeros(WIDTH, "u4"), 8)
    assert found.tolist() == [16 * (i // 4) + 6 for i in range(WIDTH)]
    older = compile_glsl(
        """#version 450
        #extension GL_ARB_shader_ballot : require
        #extension GL_ARB_shader_group_vote : require
        #extension GL_ARB_gpu_shader_int64 : require
        layout(binding = 0) buffer B { uint v[]; };
        void main() {
            v[0] = readInvocationARB(v[1], v[2]) + readFirstInvocationARB(v[3])
                + uint(ballotARB(anyInvocationARB(v[4] > 0u) && allInvocationsEqualARB(v[5] > 0u)));
        }""",
        "comp",
    )
    assert not instructions(import_spirv(older), Opaque)
    assert operations(round_trip(older, optimized=True)) == operations(older)


# Each subgroup operation must see the same invocations after -O as before.
CONVERGENCE = {
    "switch": (
        "",
        """uint r = 0u;
        for (uint k = 0u; k < 3u; k++) {
            switch ((x + i + k) & 3u) {
            case 0u: if ((i & 4u) != 0u) break; r += subgroupAdd(1u); break;
            case 1u: if ((i & 8u) != 0u) continue; r += 16u * subgroupAdd(1u); break;
            default: r += 256u * subgroupAdd(1u);
            }
            r += 4096u * subgroupAdd(1u);
        }
        v[32u + i] = r;""",
    ),
    "waterfall": (
        """uint peers(uint key) {
            for (;;) { if (subgroupBroadcastFirst(key) == key) return subgroupAdd(1u); }
        }""",
        """uint key = (x + i) % 3u, rank, first;
        for (;;) {
            if (subgroupBroadcastFirst(key) == key) { rank = subgroupExclusiveAdd(1u); break; }
        }
        v[32u + i] = rank + 1u;
        v[64u + i] = peers(key);
        for (;;) {
            first = subgroupBroadcastFirst(i);
            if (subgroupBroadcastFirst(key) == key) break;
        }
        v[96u + i] = first + subgroupAdd(1u);""",
    ),
    "twins": (
        "",
        """uint whole = subgroupAdd(1u), r = whole;
        if (x % 2u == 0u) r += 64u * subgroupAdd(1u); else r += 4096u * subgroupAdd(1u);
        for (uint k = 0u; k < x % 4u; k++) r += subgroupAdd(1u) << 18;
        v[32u + i] = r;
        uint late = subgroupBallot(true).x;
        if (x % 3u == 0u) v[64u + i] = late;""",
    ),
    "last-round": (
        "",
        """for (uint k = 0u; k < 2u; k++) {
            if (((x >> k) & 1u) != 0u) { v[32u + i] = subgroupAdd(1u); break; }
        }
        if (x % 3u == 0u) return;
        v[64u + i] = subgroupAdd(1u);""",
    ),
}


@pytest.mark.parametrize("name", CONVERGENCE)
def test_optimising_keeps_who_runs_together(name):
    functions, body = CONVERGENCE[name]
    module = module_of(body, functions, 32)
    data = np.random.default_rng(2).integers(0, 1000, 128).astype(np.uint32)
    shader = import_spirv(module)
    optimize(shader, Context())
    for size in (8, 32):
        expected = interpreted(import_spirv(module), data, size).tolist()
        assert interpreted(shader, data, size).tolist() == expected
        assert interpreted(import_spirv(emitted(shader)), data, size).tolist() == expected


def test_a_comparison_sees_a_wrong_scan():
    right, wrong = (
        import_spirv(module_of(f"v[32u + i] = uint(subgroup{kind}Add(float(x % 8u)) > 4.5);"))
        for kind in ("Inclusive", "Exclusive")
    )
    assert compare(right, right).verdict == "same"
    assert compare(right, wrong).verdict == "different"


HAND_WRITTEN = """
    shader: MESA_SHADER_COMPUTE
    workgroup_size: 8, 1, 1
    min_subgroup_size: 4
    max_subgroup_size: 4
    impl main {{
        32 %own = @load_local_invocation_index
        32 %one = load_const (1)
        {}
    }}
"""


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("32 %r = @rotate (%own, %one) (cluster_size=0)", [1, 2, 3, 0, 5, 6, 7, 4]),
        ("32 %r = @rotate (%own, %one) (cluster_size=2)", [1, 0, 3, 2, 5, 4, 7, 6]),
        ("32 %r = @last_invocation", [3] * 8),
        ("1 %c = ieq %own, %one\n64 %b = @ballot (%c)\n32 %r = u2u32 %b", [2] * 4 + [0] * 4),
        ("1 %c = ieq %own, %one\n32 %r = @quad_vote_any (%c)", [2**32 - 1] * 4 + [0] * 4),
    ],
)
def test_mesas_forms_run_at_the_size_that_the_header_states(code, expected):
    store = """
        32 %zero = load_const (0)
        32 %two = load_const (2)
        32 %at = ishl %own, %two
        @store_ssbo (%r, %zero, %at) (wrmask=x)"""
    result = run(parse_shader(HAND_WRITTEN.format(code + store), "<test>"))
    (memory,) = result.resources.heap.buffers.values()
    assert memory.data.view(np.uint32)[:8].tolist() == expected
    assert report.as_text(result, False)


@pytest.mark.parametrize("indices", ["reduction_op=isub", "reduction_op=iadd, cluster_size=3"])
def test_a_bad_reduction_is_refused(indices):
    with pytest.raises(NirError, match="takes"):
        parse_shader(HAND_WRITTEN.format(f"32 %r = @reduce (%own) ({indices})"), "<test>")


def test_only_results_for_the_whole_subgroup_are_uniform():
    code = """32 %all = @reduce (%own) (reduction_op=iadd, cluster_size=0)
        32 %first = @read_first_invocation (%own)
        32 %pair = @reduce (%one) (reduction_op=iadd, cluster_size=2)
        32 %scan = @inclusive_scan (%one) (reduction_op=iadd)"""
    shader = parse_shader(HAND_WRITTEN.format(code), "<test>")
    divergence = function_divergence(shader.functions[0])
    found = [divergence.is_divergent(i) for i in instructions(shader, Intrinsic)[1:]]
    assert found == [False, False, True, True]
