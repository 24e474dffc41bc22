"""An access's record as text, in this version, in version 1 and as Mesa prints it."""

import pytest

from nirkit.ir.core.access import NON_TEMPORAL, NON_UNIFORM, VOLATILE, access_of
from nirkit.ir.errors import NirError
from nirkit.ir.text.access import access_text, read_access
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass

DECLARATIONS = """
    decl_struct Inner { float a offset=0; float b offset=12 }
    decl_struct Outer { float x offset=0; Inner inner offset=4; mat2x2x16a0BRM m offset=32 }
    decl_var uniform sampler2D[4] maps
    decl_var shader_in flat int i
    decl_var Outer local
"""


def printed(code, *passes, head=""):
    shader = parse_shader(
        f"""{DECLARATIONS} {head}
        impl main {{
            %pi = deref_var &i
            %i = @load_deref (%pi)
            %address = u2u64 %i
            {code}
        }}"""
    )
    for name in passes:
        run_pass(shader, name, Context())
    text = print_shader(shader)
    assert print_shader(parse_shader(text)) == text
    return text


@pytest.mark.parametrize(
    "text", ["none", "coherent|non-uniform", "non-private|visible|scope:WORKGROUP|align:16+4"]
)
def test_the_text_is_a_fixed_point(text):
    assert access_text(read_access(text)) == text


def test_merging_keeps_either_demand_and_what_both_permit():
    merged = access_of(NON_UNIFORM | NON_TEMPORAL, 16).merged(access_of(VOLATILE, 16, 8))
    assert merged is access_of(NON_UNIFORM | VOLATILE, 8)


def test_an_alignment_is_a_power_of_two():
    with pytest.raises(NirError, match="power of two"):
        printed("%again = @load_deref (%pi) (access=align:12)")


def test_version_1_operands_and_casts_become_the_access():
    text = printed("""
        %p = deref_cast (float *)%address (global float) (align_mul=16, align_offset=8)
        %x = @load_deref (%p) (access=coherent|volatile, memory_operands=48, memory_scope=SUBGROUP)
    """)
    assert "(access=non-private|visible|scope:SUBGROUP|align:16+8)\n" in text


@pytest.mark.parametrize(
    ("mark", "item", "access"),
    [
        ("!non_uniform", "2D", "non-uniform"),
        ("", "texture non-uniform", "non-uniform"),
        ("", "16384 (image_operands)", "non-temporal"),
    ],
)
def test_a_texture_operation_has_the_access(mark, item, access):
    code = f"""
        %j = iadd %i, %i {mark}
        %maps = deref_var &maps
        %map = deref_array &(*%maps)[%j]
        %uv = i2f32 %i.xx
        %texel = (float32)tex %map (texture_deref), %map (sampler_deref), %uv (coord), {item}
    """
    assert f" {access} (access)" in printed(code)


@pytest.mark.parametrize(
    ("buffer", "offset", "access"), [("j", "i", "non-uniform"), ("i", "j", "none")]
)
def test_a_lowered_access_is_non_uniform_by_its_buffer_alone(buffer, offset, access):
    code = f"%j = iadd %i, %i !non_uniform\n32 %x = @load_ssbo (%{buffer}, %{offset})"
    assert f"(%{buffer}, %{offset}) (access={access})" in printed(code)


def test_the_parts_of_a_copy_have_their_own_alignments():
    code = """
        %p = deref_cast (Outer *)%address (global Outer)
        %local = deref_var &local
        @copy_deref (%local, %p) (dst_access=none, src_access=align:16)
    """
    lines = [line for line in printed(code, "lower-var-copies").splitlines() if "align:" in line]
    offsets = [line.partition("align:16")[2].rstrip(")") for line in lines]
    assert offsets == ["", "+4", "", "", "+4"]  # x, a, b, and the columns of a row-major matrix


def test_a_parameter_qualifies_the_accesses_through_it():
    head = """
        decl_function main () (entrypoint)
        decl_function poll (32 p (ssbo float) access=volatile)
        impl poll {
            %p = @load_param (param_idx=0)
            %cast = deref_cast (float *)%p (ssbo float)
            %x = @load_deref (%cast)
        }
    """
    text = printed("", "dce", head=head)
    assert "(ssbo float) access=volatile)" in text and "(%cast) (access=volatile)" in text
