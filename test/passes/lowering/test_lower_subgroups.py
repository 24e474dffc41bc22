"""Lowered subgroup operations give the same results, with some invocations inactive."""

import functools

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError
from nirkit.ir.ops.subgroup import SUBGROUP_OPERATIONS
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from support.execute import assert_same_results, results
from support.lowered import from_glsl, lowered, names_in
from support.snippets import instructions
from support.toolchain import validate

EXTENSIONS = "basic vote ballot arithmetic shuffle shuffle_relative clustered quad".split()
ANYWHERE = """
    uint(subgroupElect()) uint(subgroupAny(x%17u==0u)) uint(subgroupAll(x%17u!=0u))
    uint(subgroupAllEqual(uvec2(1,i/8u))) subgroupBroadcastFirst(x) subgroupAdd(x)
    subgroupInclusiveMul(x|1u) subgroupExclusiveMin(x) uint(subgroupExclusiveMax(int(x)))
    subgroupClusteredXor(x,4) uint(subgroupAdd(float(x&15u))) subgroupOr(uvec2(x,i)).y
    uint(subgroupExclusiveAnd(x%5u!=0u)) uint(subgroupInclusiveXor(x%2u==0u))
    uint(subgroupClusteredOr(x%5u==0u,4)) subgroupBallotBitCount(b)
    subgroupBallotInclusiveBitCount(b) subgroupBallotExclusiveBitCount(b)
    subgroupBallotFindLSB(b|uvec4(8,0,0,0)) subgroupBallotFindMSB(b|1u)
    uint(subgroupInverseBallot(b)) uint(subgroupBallotBitExtract(b,x%gl_SubgroupSize))
    subgroupShuffle(x,subgroupMax(own)) b.y gl_SubgroupEqMask.y gl_SubgroupGeMask.x
    gl_SubgroupGtMask.y gl_SubgroupLeMask.y gl_SubgroupLtMask.x
    uint(subgroupExclusiveAdd(uint64_t(x)<<20)>>24)
    uint(subgroupBroadcastFirst(uint64_t(x)<<20)>>24) uint(subgroupExclusiveMin(int8_t(x)))
    uint(subgroupExclusiveMax(int8_t(x))) uint(subgroupAllEqual(uint8_t(i/64u)))"""
ALL_ACTIVE = """
    subgroupShuffleXor(x,3u) subgroupQuadBroadcast(x,2) subgroupQuadSwapHorizontal(x)
    subgroupQuadSwapVertical(x) subgroupQuadSwapDiagonal(x)
    uint(subgroupShuffle(x%2u==0u,x%gl_SubgroupSize)) mix(0u,subgroupShuffleUp(x,1u),own>0u)
    mix(0u,subgroupShuffleDown(x,2u),own<2u)"""
COUNT = 64
WORDS = {"d": [n * 2654435761 % 2**32 >> n % 7 for n in range(COUNT)]}


@functools.cache
def shader():
    some, every = ANYWHERE.split(), ALL_ACTIVE.split()
    stores = [f"o[i*64u+{n}u] = {each};" for n, each in enumerate(some + every)]
    names = [f"KHR_shader_subgroup_{name}" for name in EXTENSIONS]
    names += ["EXT_shader_explicit_arithmetic_types"]
    names += [f"EXT_shader_subgroup_extended_types_int{bits}" for bits in (8, 64)]
    found = from_glsl(
        "".join(f"#extension GL_{name} : require\n" for name in names)
        + f"""layout(local_size_x = {COUNT}) in;
        layout(binding = 0) readonly buffer I {{ uint d[{COUNT}]; }};
        layout(binding = 1) buffer O {{ uint o[{COUNT * 64}]; }};
        void main() {{
            uint i = gl_LocalInvocationIndex, x = d[i], own = gl_SubgroupInvocationID;
            if (x % 3u != 0u) {{
                uvec4 b = subgroupBallot((x & 4u) != 0u);
                {"".join(stores[: len(some)])}
            }}
            {"".join(stores[len(some) :])}
        }}"""
    )
    run_passes(found, ["lower-vars-to-ssa"], Context())
    return found


@functools.cache
def expected(size):
    return results(shader(), WORDS, subgroup_size=size)


def checked(passes, size, options=()):
    after, context = clone_shader(shader()), Context()
    context.options = set(options)
    run_passes(after, ["lower-system-values", passes, "cse"], context)
    validate_shader(after)
    assert results(after, WORDS, subgroup_size=size) == expected(size)
    return [each for each in instructions(after, Intrinsic) if each.info in SUBGROUP_OPERATIONS]


@pytest.mark.parametrize(
    ("argument", "size", "ballot"),
    [
        ("", 8, (32, 4)),
        ("size=8", 8, (32, 1)),
        ("ballot_bit_size=64+ballot_components=1", 64, (64, 1)),
    ],
)
def test_only_ballots_and_shuffles_are_left(argument, size, ballot):
    left = checked(f"lower-subgroups={argument}", size)
    assert {each.info.name for each in left} == {"ballot", "shuffle", "read_invocation"}
    for each in left:
        shape = (each.bit_size, each.components)
        assert shape == ballot if each.info.name == "ballot" else shape in ((8, 1), (32, 1))


def test_shuffles_become_reads():
    left = checked("lower-subgroups", 8, ["lower_shuffle", "lower_quad", "lower_relative_shuffle"])
    names = {each.info.name for each in left}
    assert "reduce" in names and not [name for name in names if "shuffle" in name or "quad" in name]


def test_spirv_gains_the_capabilities():
    source = """#extension GL_KHR_shader_subgroup_vote : require
        layout(binding = 0) buffer B { bool x; }; void main() { x = subgroupAny(x); }"""
    validate(emit_spirv(lowered(from_glsl(source), options=["lower_vote"])))


def test_narrow_operations_widen():
    assert all(each.bit_size != 8 for each in checked("lower-bit-size", 8))


def test_a_ballot_must_hold_the_subgroup():
    with pytest.raises(NirError, match="a bit for each"):
        checked("lower-subgroups=size=64+ballot_components=1", 64)


@pytest.mark.parametrize("cluster", [0, 4])
def test_rotations_and_quad_votes(cluster):
    text = f"""shader: MESA_SHADER_COMPUTE
        workgroup_size: 16, 1, 1
        subgroup_size: 8
        impl main {{
            32 %i = @load_local_invocation_index
            %three = load_const (3)
            %zero = load_const (0)
            32 %moved = @rotate (%i, %three) (cluster_size={cluster})
            %small = ult %i, %three
            1 %any = @quad_vote_any (%small)
            1 %all = @quad_vote_all (%small)
            %flags = vec2 %any, %all
            %words = b2i32 %flags
            %value = vec3 %moved, %words.x, %words.y
            %four = load_const (4)
            %at = ishl %i, %four
            @store_ssbo (%value, %zero, %at)
        }}"""
    after = lowered(text, options=["lower_subgroups"])
    assert not {"rotate", "quad_vote_any", "reduce"} & set(names_in(after))
    assert_same_results(text, after)


@pytest.mark.parametrize(
    ("option", "loaded"),
    [
        ("lower_system_values", "local_invocation_id local_invocation_index workgroup_id"),
        ("has_cs_global_id", "global_invocation_id local_invocation_index"),
        ("lower_local_invocation_index", "local_invocation_id workgroup_id"),
        ("lower_cs_local_id_to_index", "local_invocation_index workgroup_id"),
    ],
)
def test_compute_system_values(option, loaded):
    width = "local_size_x = 3" + ", local_size_x_id = 0" * ("index" in option)
    before = from_glsl(f"""layout({width}, local_size_y = 2, local_size_z = 4) in;
        layout(binding = 0) buffer O {{ uvec4 o[]; }};
        void main() {{
            uint i = gl_LocalInvocationIndex;
            o[i + gl_GlobalInvocationID.x / 3u * 24u] =
                uvec4(gl_GlobalInvocationID, gl_GlobalInvocationID[i % 3u]);
        }}""")
    after = lowered(before, options=[option])
    found = {name[5:] for name in names_in(after) if name.startswith("load_")} - {"deref"}
    assert found == {
        *loaded.split(),
        *["workgroup_size"] * ("_id" in width),
    }
    assert not [each for each in after.variables if each.builtin]
    assert_same_results(before, after)


def test_vertex_system_values():
    before = from_glsl(
        "void main() { gl_Position = vec4(gl_VertexIndex, gl_InstanceIndex, 0, 1); }", "vert"
    )
    after = lowered(before, options=["vertex_id_zero_based"])
    loads = {
        "load_vertex_id_zero_base",
        "load_first_vertex",
        "load_instance_id",
        "load_base_instance",
    }
    assert loads <= set(names_in(after))
    assert_same_results(before, after)
