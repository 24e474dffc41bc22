"""The stage belongs to an entry point, not to the module."""

import pytest

from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.stages import Stages
from nirkit.ir.errors import NirError
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.round_trip import emitted
from support.toolchain import disassemble

MODULE = """
decl_var shader_in vec2 corner location=0
decl_var shader_in vec2 uv location=0
decl_var shader_out vec4 colour location=0
decl_var shader_out float emitted location=0
decl_var uniform sampler2D image
decl_entry vertex vs
decl_entry fragment fs
decl_entry geometry gs
impl vs {
    %in = deref_var &corner
    %corner = @load_deref (%in)
    %image = deref_var &image
    %texel = (float32)tex %image (texture_deref), %image (sampler_deref), %corner (coord)
    call nothing
}
impl fs {
    %in = deref_var &uv
    %uv = @load_deref (%in)
    %image = deref_var &image
    %texel = (float32)tex %image (texture_deref), %image (sampler_deref), %uv (coord)
    %out = deref_var &colour
    @store_deref (%out, %texel)
    call nothing
}
impl gs {
    %out = deref_var &emitted
    %one = load_const (1.0)
    @store_deref (%out, %one)
}
impl nothing {
}
"""


def test_a_function_or_variable_has_the_stages_that_reach_it():
    shader = parse_shader(MODULE)
    stages = Stages(shader)
    assert shader.stage == "vertex"
    assert [stages.of(each) for each in shader.variables[:3]] == ["vertex", "fragment", "fragment"]
    assert stages.all_of(shader.functions[-1]) == ["vertex", "fragment"]


def test_lower_io_names_the_slots_of_each_stage():
    shader = parse_shader(MODULE)
    run_pass(shader, "lower-io", Context())
    text = print_shader(shader)
    vs, fs = text.split("impl vs")[1].split("impl fs")
    assert "VERT_ATTRIB_GENERIC0" in vs
    assert "VARYING_SLOT_VAR0" in fs and "FRAG_RESULT_DATA0" in fs and "VERT_ATTRIB" not in fs
    assert "colour (FRAG_RESULT_DATA0" in text and print_shader(parse_shader(text)) == text
    geometry = shader.functions[2].instructions()
    assert [each.info.name for each in geometry if isinstance(each, Intrinsic)] == ["store_deref"]


def test_only_a_stage_without_derivatives_gets_a_level():
    shader = parse_shader(MODULE)
    run_pass(shader, "legalize-forms", Context())
    found = [instr for function in shader.functions for instr in function.instructions()]
    assert [instr.op for instr in found if isinstance(instr, Tex)] == ["txl", "tex"]


SHARED = """
decl_var uniform sampler2D image
decl_function sample () [DontInline]
{entries}
impl sample {{
    %image = deref_var &image
    %uv = load_const (0.5, 0.5)
    %texel = (float32)tex %image (texture_deref), %image (sampler_deref), %uv (coord)
}}
impl between {{
    call sample
}}
impl vs {{
    call between
}}
impl fs {{
    call between
}}
"""


def test_a_shared_function_samples_in_each_stage_as_that_stage_does():
    module = emitted(SHARED.format(entries="decl_entry vertex vs\ndecl_entry fragment fs"))
    vs, fs, _ = disassemble(module).split("OpFunctionEnd")
    assert "OpImageSampleExplicitLod" in vs and "OpImageSampleImplicitLod" in fs


def test_one_function_cannot_be_the_entry_point_of_both():
    shader = parse_shader(SHARED.format(entries="decl_entry vertex vs\ndecl_entry fragment fs"))
    shader.entry_points[1].function = shader.entry_points[0].function
    with pytest.raises(NirError, match="'vs' samples for stages with and without derivatives"):
        run_pass(shader, "legalize-forms", Context())
