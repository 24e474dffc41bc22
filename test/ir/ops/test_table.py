"""The table of intrinsics and texture operations: its entries, its types and its indices."""

import subprocess
import sys
from pathlib import Path

import pytest

import nirkit
from nirkit.ir.core.index import IoSlot
from nirkit.ir.core.modes import SHARED, SSBO, WRITABLE
from nirkit.ir.core.op_info import CONVERGENT, ENDS, HAS_WRITE_MASK, REMOVABLE, SPECULABLE
from nirkit.ir.errors import NirError, NirWarning
from nirkit.ir.ops import define, indices
from nirkit.ir.ops.intrinsics import INTRINSICS
from nirkit.ir.ops.texture import TEXTURE_OPS
from support.execute import assert_pass_keeps_results, results
from support.round_trip import round_trip
from support.toolchain import compile_glsl, disassemble

ENTRIES = [*INTRINSICS.values(), *TEXTURE_OPS.values()]


def test_entries_are_consistent():
    for info in ENTRIES:
        assert info.doc.endswith("."), info
        assert not any(type.is_deref for type in info.source_types[info.derefs :]), info
        assert info.data >= 0 or not info.traits & HAS_WRITE_MASK, info
        assert not (info.traits & REMOVABLE and (info.writes or info.traits & ENDS)), info
        if info.traits & SPECULABLE:
            assert info.traits & (REMOVABLE | CONVERGENT) == REMOVABLE, info
            assert info.derefs or not info.undefined, info


def test_the_table_and_the_walker_need_no_numpy():
    code = (
        "import sys, nirkit.ir.exec.walker, nirkit.ir.ops.intrinsics;"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("index", "value", "text"),
    [
        (indices.BASE, -4, "-4"),
        (indices.SPIRV_SEMANTICS, 0x948, "0x948"),
        (indices.DEST_TYPE, ("uint", 16), "uint16"),
        (indices.MEM_SEMANTICS, indices.ACQUIRE | indices.RELEASE, "ACQ|REL"),
        (indices.MEM_SEMANTICS, 0, "NONE"),
        (indices.MEM_MODES, SSBO | SHARED, "ssbo|shared"),
    ],
)
def test_an_index_is_read_as_it_is_spelt(index, value, text):
    assert index(value) == {index.key: text}
    assert index.of({index.key: text}) == value


def test_indices_that_are_absent_or_strange():
    assert (indices.BASE.of({}), indices.MEMORY_SCOPE.of({})) == (0, "DEVICE")
    assert indices.MEM_MODES.value("ssbo|node_payload") == WRITABLE
    slot = indices.IO.value("VARYING_SLOT_POS slots=2 mediump invariant fbfetch")
    assert (slot.location, slot.slots, slot.invariant) == ("VARYING_SLOT_POS", 2, True)
    assert slot.unknown == ["fbfetch"]
    assert indices.IO(IoSlot("X", 1)) == {"io location": "X slots=1"}


PRELUDE = """decl_var shader_in vec4 a location=0
decl_var shader_out int out location=0
decl_var ssbo uint counter
decl_var uniform sampler2D t set=0 binding=0
impl main {
    %a = deref_var &a
    %out = deref_var &out
    %counter = deref_var &counter
    %t = deref_var &t
    %x = load_const (1.0)
    32x2 %uv = undefined
    16 %h = undefined
    %yes = load_const (true)
"""


# A « stands where the caret must point.
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("if «%a {\n}", "a deref cannot decide a branch"),
        ("@store_deref (%out, «%a)", "the value of @store_deref cannot be a deref"),
        ("@store_deref (%out, «%uv)", "a value of int must be 32, but is 32x2"),
        ("@store_deref («%x, %x)", "the target of @store_deref must be a deref"),
        ("«16x3 %d = @ddx (%x)", "the result of @ddx must be 32, but is 16x3"),
        ("%d = @ddx («%yes)", "the value of @ddx must have 16, 32 or 64 bits, but has 1"),
        ("@demote_if («%uv)", "the condition of @demote_if must have one component, but has 2"),
        ("@terminate_if («%a)", "the condition of @terminate_if cannot be a deref"),
        ("32 %v = @load_ssbo (%x, «%uv)", "the offset of @load_ssbo must have one component"),
        ("%v = @deref_atomic (%counter, «%h) (atomic_op=iadd)", "must be 32, but is 16"),
        ("32 %v = @image_deref_samples («%a)", "must be an image, a texture or a sampler"),
        ("«32x4 %v = @load_front_face", "must have one component, but has 4"),
        ("32 %v = @load_shared (%x) («base=four)", "base takes a number"),
        ("«%v = (float32)txl %t (texture_deref), %uv (coord)", "txl needs a lod"),
        ("%v = (float32)txl %t (texture_deref), %uv (coord), «%uv (lod)", "one component"),
        ("%v = (float32)tex «%x (texture_deref), %uv (coord)", "must be a deref"),
        ("%v = (float32)tex %t (texture_deref), «%a (coord)", "the coord of tex cannot be a deref"),
        ("«%v = (float32)tex %uv (coord), first (texture)", "texture takes a number"),
        ("%v = deref_cast (int *)«%yes (global int)", "a boolean cannot be cast"),
        ("%v = deref_array &(*%a)[«%uv]", "an index must be one integer"),
        ("%v = fadd %x, «%h", "source 2 of fadd must have 32 bits"),
    ],
)
def test_ill_typed_text_is_refused_at_its_place(line, message):
    with pytest.raises(NirError, match=message) as caught:
        nirkit.parse(f"{PRELUDE}    {line.replace('«', '')}\n}}\n")
    place = caught.value.line, caught.value.column
    assert place == (PRELUDE.count("\n") + 1, line.index("«") + 5)


@pytest.mark.parametrize(
    "line",
    [
        "decl_symbol uvec2 $s [«BuiltIn()] = OpConstantComposite(uint { 8 }, uint { 1 })",
        "decl_var shader_out vec4 o location=0 [«Index]",
        "decl_entry compute main [«LocalSize()]",
    ],
)
def test_a_decoration_without_its_operand_is_refused(line):
    with pytest.raises(NirError, match="needs an operand") as caught:
        nirkit.parse(f"shader: MESA_SHADER_COMPUTE\n{line.replace('«', '')}\nimpl main {{\n}}\n")
    assert (caught.value.line, caught.value.column) == (2, line.index("«") + 1)


def copy_within_buffer(load_indices):
    return f"""shader: MESA_SHADER_COMPUTE
        impl main {{
            %zero = load_const (0)
            %four = load_const (4)
            32 %v = @load_ssbo (%zero, %four) ({load_indices})
            @store_ssbo (%v, %zero, %zero)
        }}"""


@pytest.mark.parametrize(
    ("written", "expected"),
    [("align_mul=4", 2.0), ("offset_shift=2", 5.0), ("base=-2, offset_shift=2", 3.0)],
)
def test_an_offset_is_scaled_after_its_base_is_added(written, expected):
    found = results(copy_within_buffer(written), {"ssbo0": [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]})
    assert nirkit.bits_to_float(found["ssbo0"][0], 32) == expected


def test_the_halves_of_a_slot_and_the_two_colours_are_apart():
    def shader(input, output):
        return nirkit.parse(f"""shader: MESA_SHADER_FRAGMENT
            impl main {{
                %0 = load_const (0)
                16 %v = @load_input (%0) (dest_type=float16, io location=VARYING_SLOT_VAR0 {input})
                @store_output (%v, %0) (src_type=float16, io location=FRAG_RESULT_DATA0 {output})
            }}""")

    assert nirkit.compare(shader("", ""), shader("mediump", "slots=1")).verdict == "same"
    assert nirkit.compare(shader("", ""), shader("high_16bits", "")).interface_changed
    assert nirkit.interpret(shader("", "dualsrc")) != nirkit.interpret(shader("", ""))


def test_an_unread_index_is_kept_but_never_run():
    with pytest.warns(NirWarning, match="index 'swizzled'"):
        shader = nirkit.parse(copy_within_buffer("swizzled=1"))
        unset = nirkit.parse(copy_within_buffer("swizzled=0"))
    assert "swizzled=1" in nirkit.to_text(shader)
    with pytest.raises(NirError, match="cannot run @load_ssbo with swizzled=1"):
        nirkit.interpret(shader)
    assert nirkit.compare(unset, nirkit.parse(copy_within_buffer("base=0"))).verdict == "same"


@pytest.mark.filterwarnings("ignore::nirkit.ir.errors.NirWarning")
@pytest.mark.parametrize("written", ["swizzled=1", "offset_shift=2"])
def test_vec4_refuses_an_index_that_it_cannot_carry(written):
    shader = nirkit.parse(copy_within_buffer(written))
    nirkit.lower(shader, "vec4")
    with pytest.raises(NirError, match=f"no @load_ssbo with {written.partition('=')[0]}"):
        nirkit.emit(shader, "vec4")


def test_no_pass_loses_the_unread_index_of_a_deref_access():
    with pytest.warns(NirWarning):
        shader = nirkit.parse("""decl_var shader_out int out location=0
            impl main {
                decl_var int local
                %local = deref_var &local
                %one = load_const (1)
                @store_deref (%local, %one)
                %v = @load_deref (%local) (negated=1)
                %out = deref_var &out
                @store_deref (%out, %v)
            }""")
    nirkit.optimize(shader)
    assert "negated=1" in nirkit.to_text(shader)
    nirkit.lower(shader, "spirv")
    with pytest.raises(NirError, match="@load_deref with negated=1"):
        nirkit.emit(shader, "spirv")


def test_a_texture_source_with_no_meaning_is_never_run():
    shader = nirkit.parse(
        PRELUDE + "%v = (float32)tex %t (texture_deref), %uv (coord), %x (plane)\n}"
    )
    with pytest.raises(NirError, match="tex with a plane"):
        nirkit.interpret(shader)


def test_the_builder_makes_an_intrinsic_that_the_table_lacks():
    shader = nirkit.parse("impl main {\n}")
    build = nirkit.at_start(shader.functions[0].body.first)
    scale = build.intrinsic("load_viewport_scale", [], 32, 3)
    store = build.intrinsic("store_output", [scale, build.integer(0)], 0, 0)
    nirkit.validate(shader)
    assert (scale.info.name, scale.indices, store.write_mask) == ("load_viewport_scale", {}, 0b111)
    store.remove()
    nirkit.optimize(shader)
    assert "= @load_viewport_scale" in nirkit.to_text(shader)


def test_the_entry_in_the_manual_is_all_that_an_intrinsic_needs():
    page = (Path(__file__).parents[3] / "docs" / "architecture.md").read_text()
    entry = page.partition("### Adding an operation")[2].split("```")[1].removeprefix("py")
    names = {}
    exec("from nirkit.ir.ops.fragment import *\nfrom nirkit.ir.core.op_info import *", names)
    try:
        exec("from __future__ import annotations" + entry, names)
        text = """decl_var shader_in float x location=0
            decl_var shader_out float y location=0
            impl main {
                %px = deref_var &x
                %x = @load_deref (%px)
                %unused = @read_row_neighbour (%x)
                %y = @read_row_neighbour (%x)
                %py = deref_var &y
                @store_deref (%py, %y)
            }"""
        shader = assert_pass_keeps_results(text, "dce")
        assert nirkit.to_text(shader).count("@read_row_neighbour") == 1
        assert results(shader, {"x": [1.0, 2.0]}, size=(2, 1))["y"] == [2.0, 1.0]
    finally:
        define.DEFINED.pop("read_row_neighbour", None)


GEOMETRY = """#version 450
layout(points) in;
layout(points, max_vertices=2) out;
layout(location=0, stream=0, xfb_buffer=0, xfb_offset=0) out float a;
%s
void main() { a = 1; %s }"""
SECOND_STREAM = "layout(location=1, stream=1, xfb_buffer=1, xfb_offset=0) out float b;"
FIRST = "EmitStreamVertex(0); EndStreamPrimitive(0);"


@pytest.mark.parametrize(
    ("output", "body", "named", "plain"),
    [
        (SECOND_STREAM, FIRST + "b = 2; EmitStreamVertex(1); EndStreamPrimitive(1);", 2, 0),
        (SECOND_STREAM, "b = 2;" + FIRST, 1, 0),
        ("", "EmitVertex(); EndPrimitive();", 0, 1),
    ],
)
def test_stream_0_is_named_where_there_are_several(output, body, named, plain):
    text = disassemble(round_trip(compile_glsl(GEOMETRY % (output, body), "geom"), optimized=True))
    assert text.count("OpEmitStreamVertex") == text.count("OpEndStreamPrimitive") == named
    assert text.count("OpEmitVertex") == text.count("OpEndPrimitive") == plain


def test_a_vertex_in_another_stream_is_another_result():
    def shader(stream):
        source = GEOMETRY % (SECOND_STREAM, f"b = 2; EmitStreamVertex({stream});")
        return nirkit.load(compile_glsl(source, "geom"))

    assert nirkit.interpret(shader(0)) != nirkit.interpret(shader(1))
