"""The passes between any shader and the SPIR-V writer."""

import pytest

from nirkit.backend.target import find_target
from nirkit.ir.core.instructions import Const
from nirkit.ir.exec.compare import compare
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.printer import print_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from nirkit.tools import nir_lower
from support.execute import as_shader, assert_pass_keeps_results, assert_same_results, results
from support.lowered import from_glsl, lowered, names_in, one_operation
from support.random_shader import random_shader
from support.round_trip import emitted, round_trip
from support.toolchain import compile_glsl, disassemble

LEGALIZERS = find_target("spirv").legalizers


def on_integers(*lines):
    """The lines compute %r from %a, %b and constants such as %c31."""
    constants = [f"%c{n} = load_const ({n})" for n in (4, 7, 15, 16, 27, 31, 32, 33)]
    return "\n".join(
        [
            "shader: MESA_SHADER_VERTEX",
            "decl_var shader_in int a location=0\ndecl_var shader_in int b location=1",
            "decl_var shader_out int r location=0\nimpl main {",
            "%pa = deref_var &a\n%a = @load_deref (%pa)",
            "%pb = deref_var &b\n%b = @load_deref (%pb)",
            *constants,
            *lines,
            "%pr = deref_var &r\n@store_deref (%pr, %r)\n}",
        ]
    )


@pytest.mark.parametrize(
    ("count", "needs_mask"),
    [
        ("%n = mov %b", True),
        ("%n = iand %b, %c31", False),
        ("%n = iand %b, %c32", True),
        ("%n = umin %b, %c31", False),
        ("%n = ushr %b, %c27", False),
        ("%n = ushr %b, %c33", True),
        ("%n = umod %b, %c32", False),
        ("%n = umod %b, %c33", True),
        ("%m = iand %b, %c7\n%n = imul %m, %c4", False),
        ("%m = iand %b, %c15\n%n = imul %m, %c4", True),
        ("%m = iand %b, %c15\n%n = iadd %m, %c16", False),
        ("%m = iand %b, %c16\n%n = iadd %m, %c16", True),
    ],
)
def test_a_count_is_masked_unless_it_is_known_to_fit(count, needs_mask):
    text = on_integers(count, "%r = ishl %a, %n")
    after = assert_pass_keeps_results(text, "legalize-shifts")
    assert names_in(after).count("iand") - text.count("iand") == needs_mask
    assert_same_results(text, import_spirv(emitted(text)))


def test_a_constant_count_wraps():
    after = assert_pass_keeps_results(on_integers("%r = ishl %a, %c33"), "legalize-shifts,dce")
    instructions = after.functions[0].instructions()
    assert [each.values for each in instructions if isinstance(each, Const)] == [(1,)]


@pytest.mark.parametrize(
    ("lines", "stays"),
    [
        ("%r = OP %a, %b", False),
        ("%r = OP.inrange %a, %b", True),
        ("%m = iand %a, %c31\n%r = OP %m, %c7", True),
        ("%m = iand %a, %c31\n%r = OP %m, %b", False),
    ],
)
@pytest.mark.parametrize("opcode", ["irem", "imod"])
def test_a_remainder_stays_if_its_operands_are_not_negative(opcode, lines, stays):
    text = on_integers(lines.replace("OP", opcode))
    assert (opcode in names_in(assert_pass_keeps_results(text, "legalize-alu"))) == stays


def test_stated_features_do_not_change_what_a_shift_means():
    text = "spirv_version: 1.3\nspirv_capabilities: Shader\n" + on_integers("%r = ishl %a, %b")
    for shader in (text, import_spirv(emitted(text))):
        assert set(results(shader, {"a": 1, "b": 33})["r"]) == {2}
    assert "OpBitwiseAnd" in disassemble(emitted(text))


def test_imported_shifts_and_remainders_leave_as_they_came():
    source = """#version 450
    layout(binding = 0) buffer B { ivec4 a, b; int n; };
    void main() {
        a = (a << ivec4(n, 0, b.xy)) + (b >> n) + a % ivec4(3, 1, b.zw);
        n = (b.x << b.y) + (n > 0 ? b.z >> n : b.z >> b.w);
    }"""
    listing = disassemble(round_trip(compile_glsl(source), optimized=True))
    assert "OpBitwiseAnd" not in listing and "OpSDiv" not in listing and "OpSMod" in listing


def test_a_lowering_masks_its_shifts_and_a_comparison_would_notice():
    before = from_glsl(
        """layout(binding = 0) buffer B { uint word; int offset, bits; uint field; };
        void main() { field = bitfieldExtract(word, offset & 15, bits & 15); }"""
    )
    shader = lowered(before, "spirv", ["lower_bitfield_extract"])
    unmasked = print_shader(shader).replace("ishl", "ishl.inrange")
    assert compare(before, as_shader(unmasked)).verdict == "different"
    assert_same_results(before, import_spirv(emitted(shader)))


@pytest.mark.parametrize("name", ["f2f16_rtz", "f2f16_rtne"])
@pytest.mark.parametrize("bits", [32, 64])
def test_a_rounding_mode_becomes_arithmetic(name, bits):
    after = assert_pass_keeps_results(one_operation(name, bits, exact=True), "legalize-alu")
    assert name not in names_in(after)


@pytest.mark.parametrize("seed", range(4))
def test_a_second_run_finds_nothing_to_do(seed):
    shader = assert_pass_keeps_results(random_shader(seed), ",".join(LEGALIZERS))
    assert not run_passes(shader, LEGALIZERS, Context())


def test_every_opcode_is_legal_after_one_run():
    for name, opcode in OPCODES.items():
        if max(*opcode.source_sizes, opcode.result_size) <= 4:
            shader = lowered(one_operation(name), "spirv")
            assert not run_passes(shader, LEGALIZERS, Context()), name


def test_the_debugging_flags_see_it(tmp_path, capsys):
    path = tmp_path / "a.nir"
    path.write_text(on_integers("%r = urol %a, %b"))
    command = ["-target", "spirv", str(path)]
    assert nir_lower.main([*command, "-print-changed", "-check-each", "-stats"]) == 0
    out, err = capsys.readouterr()
    assert "urol" not in out
    assert "legalize-alu" in err and "legalize-shifts" in err and "lower-urol" in err
    assert nir_lower.main([*command, "-opt-bisect-limit", "0"]) == 0
    assert "urol" in capsys.readouterr().out
