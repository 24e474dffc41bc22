"""What a module says of its accesses is still said after the text and -O, or else is refused."""

from pathlib import Path

import pytest

from nirkit.ir.errors import NirError
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.spirv.khronos import op
from support.listing import Listing
from support.round_trip import round_trip, unvalidated_round_trip
from support.toolchain import assemble, build, compile_glsl

KEPT = Path(__file__).parent / "Inputs" / "kept"
VOLATILE, ALIGNED, NONTEMPORAL, AVAILABLE, VISIBLE, NON_PRIVATE = 1, 2, 4, 8, 16, 32


def optimized(module):
    return Listing(round_trip(module, "vulkan1.2", True))


def edited(name, *edits):
    text = (KEPT / f"{name}.spvasm").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return assemble(text, "vulkan1.2")


def fragment(code):
    return compile_glsl(
        """#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_ARB_sparse_texture2 : require
        layout(location = 0) flat in int i;
        layout(location = 1) in vec2 uv;
        layout(location = 0) out vec4 o;
        layout(push_constant) uniform Push { int same; };
        layout(binding = 0) uniform sampler2D maps[];
        layout(binding = 1) uniform sampler2D others[];
        layout(binding = 2, r32ui) uniform uimage2D counts[];
        layout(binding = 3) buffer B { vec4 v; mat4 m; uint n; float big[40]; float rest[]; } b[];
        """
        + code,
        "frag",
        "vulkan1.2",
    )


def test_a_sampled_image_stays_non_uniform():
    listing = optimized(build(KEPT / "nu_sampler.frag"))
    (pair,) = listing.all(op.OpSampledImage)
    assert listing.is_decorated(pair[2], "NonUniform")
    assert listing.is_decorated(pair[4], "NonUniform")
    assert not listing.is_decorated(pair[3], "NonUniform")


def test_a_non_uniform_argument_reaches_the_sample():
    listing = optimized(build(KEPT / "nonuniform_argument.frag"))
    (sample,) = listing.all(op.OpImageSampleImplicitLod)
    assert listing.is_decorated(sample[3], "NonUniform")


def test_a_non_uniform_copy_of_a_pointer_reaches_the_load():
    listing = optimized(build(KEPT / "nonuniform_pointer_copy.spvasm"))
    assert listing.is_decorated(listing.all(op.OpLoad)[-1][3], "NonUniform")


@pytest.mark.parametrize(
    ("code", "variable"),
    [
        ("void main() { o = texture(maps[nonuniformEXT(i + 0)], uv);", "maps"),
        ("int f() { return nonuniformEXT(i); } void main() { o = texture(maps[f()], uv);", "maps"),
        (
            """void f(out int k) { k = nonuniformEXT(i); }
            void main() { int k; f(k); o = texture(maps[uv.x > 0 ? k + 1 : 0], uv);""",
            "maps",
        ),
        (
            """vec4 f(sampler2D s) { return texture(s, uv); }
            void main() { o = f(maps[nonuniformEXT(i)]);""",
            "maps",
        ),
        ("void main() { sparseTextureARB(maps[nonuniformEXT(i)], uv, o);", "maps"),
        (
            "void main() { o = vec4(imageAtomicAdd(counts[nonuniformEXT(i)], ivec2(0), 1));",
            "counts",
        ),
        ("void main() { o = vec4(atomicAdd(b[nonuniformEXT(i)].n, 1));", "b"),
        ("void main() { o = vec4(b[nonuniformEXT(i)].rest.length());", "b"),
        ("void main() { o = b[nonuniformEXT(i)].m * uv.xyxy;", "b"),
        ("void main() { float t[40] = b[nonuniformEXT(i)].big; o = vec4(t[same]);", "b"),
        ("void main() { b[nonuniformEXT(i)].v.xy = uv; b[nonuniformEXT(i)].v.zw = uv;", "b"),
    ],
)
def test_non_uniform_reaches_its_access_and_no_other(code, variable):
    listing = optimized(fragment(code + " o += texture(others[same], uv); }"))
    assert listing.uses("NonUniform") == {variable}


def test_an_index_within_a_buffer_does_not_make_the_buffer_non_uniform():
    code = "float f(int k) { return b[same].rest[k]; } void main() { o.x = f(nonuniformEXT(i)); }"
    assert not optimized(fragment(code)).has("NonUniform")


def test_a_coherent_volatile_image_parameter_qualifies_the_image():
    listing = optimized(build(KEPT / "param_coherent.comp"))
    (image,) = [id for id, name in listing.names.items() if name == "im"]
    assert listing.is_decorated(image, "Coherent") and listing.is_decorated(image, "Volatile")


def test_loads_through_a_volatile_parameter_stay():
    listing = optimized(build(KEPT / "param_volatile.spvasm"))
    assert listing.memory_operands(op.OpLoad) == [[VOLATILE]] * 2
    assert listing.is_decorated(listing.all(op.OpVariable)[0][2], "Coherent")


def test_loads_through_a_volatile_copy_of_a_pointer_stay():
    call = (
        "%c = OpFunctionCall %void %g %b",
        "%q = OpCopyObject %pB %b %c = OpFunctionCall %void %g %q",
    )
    listing = optimized(edited("param_volatile", ("%a Volatile", "%q Volatile"), call))
    assert listing.memory_operands(op.OpLoad) == [[VOLATILE]] * 2


def test_loads_through_a_plain_parameter_merge():
    edits = [("OpDecorate %a Volatile", ""), ("OpDecorate %a Coherent", "")]
    assert len(optimized(edited("param_volatile", *edits)).all(op.OpLoad)) < 2


@pytest.mark.parametrize("name", ["Volatile", "Restrict", "Aliased"])
def test_a_parameter_that_stays_keeps_its_decorations(name):
    edits = [("%g = OpFunction %void None", "%g = OpFunction %void DontInline")]
    listing = optimized(edited("param_volatile", *edits, ("%a Volatile", f"%a {name}")))
    (parameter,) = listing.all(op.OpFunctionParameter)
    assert listing.is_decorated(parameter[2], name)
    assert listing.is_decorated(parameter[2], "Coherent")


@pytest.mark.parametrize("first", ["", "NonPrivatePointer"])
def test_a_non_private_store_stays(first):
    second = "" if first else "NonPrivatePointer"
    stores = "OpStore %p0 %u5\nOpStore %p0 %u5 NonPrivatePointer"
    module = edited(
        "nonprivate_store", (stores, f"OpStore %p0 %u5 {first} OpStore %p0 %u5 {second}")
    )
    assert [NON_PRIVATE] in optimized(module).memory_operands(op.OpStore)


def test_a_hint_stays_on_a_plain_access():
    module = edited(
        "nonprivate_store", ("OpStore %p0 %u5\n", ""), ("5 NonPrivatePointer", "5 Nontemporal")
    )
    assert optimized(module).memory_operands(op.OpStore) == [[NONTEMPORAL]]


def test_each_side_of_a_copy_keeps_its_own_scope():
    copy = "OpCopyMemory %p0 %p0 MakePointerAvailable|NonPrivatePointer %u5 "
    copy += "MakePointerVisible|NonPrivatePointer %u2"
    edits = [("%sem = ", "%u2 = OpConstant %u 2 %sem = "), ("OpStore %p0 %u5\n", copy + "\n")]
    listing = optimized(edited("nonprivate_store", *edits))
    read, written = listing.memory_operands(op.OpLoad)[0], listing.memory_operands(op.OpStore)[0]
    assert (read[0], listing.defined[read[1]][3]) == (VISIBLE | NON_PRIVATE, 2)
    assert (written[0], listing.defined[written[1]][3]) == (AVAILABLE | NON_PRIVATE, 5)


def test_a_table_of_constants_stays_non_writable():
    assert optimized(build(KEPT / "constant_table.spvasm")).has("NonWritable")


def alignments(listing, opcode):
    return [words[1] for words in listing.memory_operands(opcode) if words]


def test_each_part_of_an_access_keeps_its_alignment():
    # Debian's spirv-val takes this module's scalar layout only with an option.
    module = unvalidated_round_trip(build(KEPT / "device_address_alignment.comp"), True)
    # The list's three members; the pair's three; then `v` again, since a store may have changed it.
    assert sorted(alignments(Listing(module), op.OpLoad)) == [4, 4, 8, 8, 16, 16, 16]
    assert alignments(Listing(module), op.OpStore)[:3] == [16, 4, 4]


def test_a_relaxed_load_does_not_stand_for_a_full_one():
    listing = optimized(build(KEPT / "relaxed_load.spvasm"))
    stored = listing.all(op.OpStore)[-1][2]
    assert listing.defined[stored][0] == op.OpLoad
    assert not listing.is_decorated(stored, "RelaxedPrecision")


def test_a_full_load_stands_for_a_relaxed_one():
    listing = optimized(edited("relaxed_load", ("%x RelaxedPrecision", "%y RelaxedPrecision")))
    assert len(listing.all(op.OpLoad)) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("OpDecorate %B Block", "OpDecorate %B Block OpDecorate %p0 Patch", "decoration Patch"),
        ("OpDecorate %B Block", "OpDecorate %B Block OpDecorate %pu Flat", "decoration Flat"),
        ("OpDecorate %B Block", "OpDecorate %B Block OpDecorate %u5 Index 1", "decoration Index"),
        ("OpDecorate %B Block", "OpDecorate %B Block OpDecorate %main Invariant", "Invariant"),
        ("%B 0 Offset 0", "%B 0 Offset 0 OpMemberDecorate %B 1 Volatile", "member 1"),
        ("5 NonPrivatePointer", "5 !0x10000 %u0", "memory operand AliasScopeINTEL"),
        ("%void None %fn", "%void !0x4000 %fn", "FunctionControl 0x4000"),
    ],
)
def test_what_would_be_dropped_is_refused(old, new, message):
    with pytest.raises(NirError, match=message):
        import_spirv(edited("nonprivate_store", (old, new)))


def test_branch_weights_follow_their_arms():
    branch = """%x = OpLoad %u %p0  %zero = OpIEqual %bool %x %u0  %other = OpLogicalNot %bool %zero
        OpSelectionMerge %end None  OpBranchConditional %other %then %end 9 1
        %then = OpLabel  OpStore %p0 %u5  OpBranch %end  %end = OpLabel
    """
    edits = [("%u0 = ", "%bool = OpTypeBool %u0 = "), ("OpStore %p0 %u5\n", branch)]
    listing = optimized(edited("nonprivate_store", *edits))
    ((_, _, yes, no, *weights),) = listing.all(op.OpBranchConditional)
    merge = listing.all(op.OpSelectionMerge)[0][1]
    assert weights == [1 if label == merge else 9 for label in (yes, no)]


def test_a_scope_that_is_not_known_is_refused():
    edits = [("%u0 = ", "%scope = OpSpecConstant %u 2 %u0 = ")]
    edits += [("5 NonPrivatePointer", "5 MakePointerAvailable|NonPrivatePointer %scope")]
    with pytest.raises(NirError, match="scope is a specialisation constant"):
        import_spirv(edited("nonprivate_store", *edits))
