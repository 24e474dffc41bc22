"""The checks pass correct work, and a message names the real cause."""

from pathlib import Path

import pytest

from nirkit.tools import nir_lower, nir_opt, nir_run, nirc

B2F = """decl_var shader_in vec2 a location=0
decl_var shader_out float o location=0
impl main {
    %i = deref_var &a
    %a = @load_deref (%i)
    %c = flt %a.x, %a.y
    %f = b2f32 %c
    %p = fmul %a.x, %a.y
    %s = fadd %p, %f
    %o = deref_var &o
    @store_deref (%o, %s)
}
"""
UNNUMBERED = """shader: MESA_SHADER_VERTEX
decl_struct Block { vec2 shift offset=0 }
decl_var shader_in vec2 unused
decl_var shader_in vec2 position
decl_var shader_in vec2 scale location=1
decl_var ubo Block block
decl_var shader_out vec2 result
decl_var shader_out vec2 second
impl main {
    %in = deref_var &position
    %x = @load_deref (%in)
    %by = deref_var &scale
    %y = @load_deref (%by)
    %b = deref_var &block
    %m = deref_struct &%b->shift
    %z = @load_deref (%m)
    %p = fmul %x, %y
    %out = deref_var &result
    @store_deref (%out, %p)
    %other = deref_var &second
    @store_deref (%other, %z)
}
"""
MISALIGNED = """shader: MESA_SHADER_COMPUTE
impl main {
    %z = load_const (0)
    %one = load_const (1)
    32 %v = @load_ssbo (%z, %one) (align_mul=4)
    @store_ssbo (%v, %z, %z) (wrmask=x, align_mul=4)
}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """A tool's status, output and diagnostics."""
    monkeypatch.chdir(tmp_path)

    def run_on(tool, flags, text):
        Path("a.nir").write_text(text)
        return tool.main([*flags.split(), "a.nir"]), *capsys.readouterr()

    return run_on


@pytest.mark.parametrize("check", ["-verify-each", "-check-each"])
@pytest.mark.parametrize("flags", ["-target vec4", "-option lower_b2f", "-option fuse_ffma"])
def test_lowering_passes_its_own_checks(run, flags, check):
    status, output, said = run(nir_lower, f"{flags} {check}", B2F)
    assert status == 0, said
    assert "late_rules_done: true" in output


@pytest.mark.parametrize("flags", ["", "-O -strip", "-O -prune-interface", "-target vec4"])
def test_verify_follows_variables_that_have_no_location_or_binding(run, flags):
    # The vec4 machine reaches a block only through its binding.
    text = UNNUMBERED.replace("Block block", "Block block" + " binding=0" * ("vec4" in flags))
    assert run(nirc, f"-verify {flags} -o out", text) == (0, "", "")


def test_verify_still_compares_them(run):
    Path("wrong.rules").write_text("drop-a-factor: fmul(a, b) => a\n")
    status, _, said = run(nirc, "-verify -O -rules wrong.rules -o out", UNNUMBERED)
    assert status == 1 and "result differs" in said


def test_a_misaligned_read_is_called_that(run):
    status, _, said = run(nir_run, "-random 1", MISALIGNED)
    assert status == 1 and "reads at a misaligned offset: 4 bytes at offset 1" in said


@pytest.mark.parametrize("passes", ["-O", "-pass algebraic-late"])
def test_nir_opt_lowers_b2f_when_the_option_asks(run, passes):
    assert "b2f32" in run(nir_opt, passes, B2F)[1]
    status, output, _ = run(nir_opt, f"-option lower_b2f -check-each {passes}", B2F)
    assert status == 0 and "b2f32" not in output and "iand" in output


def test_nir_opt_says_when_the_pipeline_ignores_an_option(run):
    assert "warning: -O does not run fuse-ffma" in run(nir_opt, "-O -option fuse_ffma", B2F)[2]
    assert run(nir_opt, "-O -option lower_fdiv,prefer_unroll", B2F)[2] == ""
