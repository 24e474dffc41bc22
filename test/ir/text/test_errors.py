"""Bad text gets a message that points at the fault, and never anything but a NirError."""

import random
import re
import warnings
from pathlib import Path

import pytest

from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader

FROZEN = Path(__file__).parents[2] / "frozen" / "nir"
PRELUDE = """decl_struct S { vec2 pos; float[2] tags }
decl_var S light
impl main {
    %s = deref_var &light
    32x2 %uv = undefined
    %c = load_const (true)
"""

# A « stands where the caret must point.
IN_A_FUNCTION = [
    ("%a = fneg «%uvw", "%uvw is not defined before this use; did you mean '%uv'?"),
    ("32 «%uv = undefined", "%uv is already defined, on line 5"),
    ("%a = «fmull %uv, %uv", "unknown instruction 'fmull'; did you mean 'fmul'?"),
    ("%a = «load_deref (%s)", "did you mean '@load_deref'?"),
    ("%a = «fneg %uv, %uv", "fneg takes 1 source, not 2"),
    ("%a = «fadd %uv", "fadd takes 2 sources, not 1"),
    ("%a = fadd %uv, «1.0", "expected a source"),
    ("%a = mov %uv.«xq", "not a list of up to 16 lanes"),
    ("«fneg %uv", "fneg has a result"),
    ("«%a = break", "break has no result"),
    ("«24 %a = undefined", "1, 8, 16, 32 or 64 bits"),
    ("«%a = @load_frag_coord", "cannot be inferred"),
    ("8 %a = load_const («256)", "256 does not fit in 8 bits"),
    ("%a = load_const («one)", "expected a number"),
    ("32x3 %a = load_const «(1, 2)", "expected 3 values, found 2"),
    ("%a = fneg %uv !«relaxd", "did you mean 'relaxed'?"),
    ("%a = deref_var &«ligth", "did you mean 'light'?"),
    ("%a = deref_struct &%s->«poss", "S has no member 'poss'; did you mean 'pos'?"),
    ("%a = deref_struct &%s->pos «(shader_temp vec3)", "this points to (shader_temp vec2)"),
    ("%a = deref_array &(*«%s)[0]", "has no elements"),
    ("%a = deref_array &(*«%uv)[0]", "%uv is not a deref"),
    ("@«store_deref (%s)", "takes 2 sources, not 1"),
    ("@store_deref (%s, «%uv.x)", "no swizzle"),
    ("32 %a = @load_param («param_idx=first)", "param_idx takes a number"),
    ("decl_var «shader_out vec4 o", "belongs outside an impl"),
    ("call «mian", "did you mean 'main'?"),
    ("32 %a = phi «top: %uv", "there is no block top"),
    ("32 %a = phi b0: «%never", "%never is never defined"),
    ("if «c {\n}", "expected a condition"),
    ("«if %c\n{\n}", "expected '{' on the line of this 'if'"),
    ("loop {\n} «else {\n}", "a loop has no else"),
    ("if %c {\n}\n«else", "unknown instruction 'else'"),
    ("if %c {\n%a = fneg %uv\n}\n«%b = fneg %a", "defin"),  # from the validator
]
WHOLE_FILES = [
    ("nir_version: «3", "this is version 3 of the format"),
    ("shader: «MESA_SHADER_FRAGMNT", "did you mean 'MESA_SHADER_FRAGMENT'?"),
    ("shader: MESA_SHADER_VERTEX\n«shader: MESA_SHADER_VERTEX", "a second shader"),
    ("shared_size: «large", "expected a number"),
    ("«decl_vars float x", "did you mean 'decl_var'?"),
    ("nir_version: 1\ndecl_var «flaot x", "unknown type 'flaot'; did you mean 'float'?"),
    ("decl_var «shader_inn vec4 x", "unknown qualifier 'shader_inn'; did you mean 'shader_in'?"),
    ("nir_version: 1\ndecl_var «shader_inn vec4 x", "did you mean 'shader_in'?"),
    ("decl_var float x «locaton=1", "did you mean 'location'?"),
    ("decl_var float x\ndecl_var int «x", "already declared"),
    ("decl_var vec2 x = «{ 1.0 }", "the wrong number of values"),
    ("decl_var Light x = { «{ 1.0 } }", "add a decl_struct"),
    ('decl_var float «"\\q"', "bad escape"),
    ("decl_struct S {\n  float x\n  int «x\n}", "already declared"),
    ("«decl_struct S { S[2] inner }\nimpl main { }", "contains itself"),
    ("decl_symbol int $a = OpSpecConstantOp(126, «$a)", "is declared before this use"),
    ("«%a = undefined", "must be inside a function"),
    ("impl main {\n}\n«}", "closes nothing"),
    ("impl main {\n  loop {\n«impl other {\n}", "expected '}' before 'impl'"),
    ("impl main {\n  return\n«", "expected '}' before the end"),
    ("impl main {\n\t«vec1 32 ssa_0 = load_const (0x0)\n}", "older 'ssa_2' syntax"),
    ("«#version 450\nvoid main() {}", "nir-import"),
]


def error_of(text):
    with pytest.raises(NirError) as caught:
        parse_shader(text, "in.nir")
    return caught.value


@pytest.mark.parametrize(
    ("marked", "message"),
    [(f"{PRELUDE}{line}\n}}\n", message) for line, message in IN_A_FUNCTION] + WHOLE_FILES,
    ids=[message for _, message in IN_A_FUNCTION + WHOLE_FILES],
)
def test_message_and_place(marked, message):
    before = marked[: marked.index("«")].split("\n")
    error = error_of(marked.replace("«", ""))
    assert message in error.message
    assert (error.line, error.column) == (len(before), len(before[-1]) + 1)


def test_a_whole_diagnostic():
    assert str(error_of(PRELUDE + "    32 %depth = mov %uv.z\n}")).splitlines() == [
        "in.nir:7:24: error: %uv has 2 components, so it has no .z",
        "    32 %depth = mov %uv.z",
        "                       ^",
        "in.nir:5:10: note: %uv is defined here",
    ]


@pytest.mark.parametrize("text", ["", "// only a comment\n", "decl_var float x"])
def test_no_function(text):
    assert "no function" in error_of(text).message


@pytest.mark.parametrize(
    "text",
    [
        "impl main {\n" + "loop {\n" * 1024 + "}\n" * 1025,
        "impl main {\n" + "loop {\n" * 100_000,
        "decl_var " + "ptr<" * 5000,
        "decl_var float" + "[1]" * 5000,
        "".join(f"decl_struct S{n} {{ S{n + 1} x }}\n" for n in range(1100)) + "impl main { }",
        "".join(f"decl_struct S{n} {{ S{n + 1}{'[1]' * 40} x }}\n" for n in range(40))
        + "impl main { }",
        "impl main {\n" + "@demote\n" * (MAX_INSTRUCTIONS + 1) + "}",
    ],
    ids=["loops", "endless loops", "pointers", "arrays", "structs", "mixed", "instructions"],
)
def test_past_a_limit(text):
    assert "limit" in error_of(text).message


def test_deep_nesting_is_located_before_anything_is_parsed():
    error = error_of("impl main {\n@ @\n" + "loop {\n} continue {\n" * 100_000)
    assert "limit" in error.message and error.line == 2 + 2 * 1023 + 1


def test_a_huge_array_costs_nothing():
    shader = parse_shader("decl_var shared vec4[4000000000][4000000000] v = { }\nimpl main { }")
    assert shader.variables[0].type.length == 4_000_000_000


ODD_TOKENS = [
    '"',
    "\\",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    "\n",
    " !",
    "//",
    "-1",
    "0",
    "9" * 30,
    "²",
    "#",
]


def mutant(text, generator):
    """`text` with a few of its tokens or lines changed."""
    for _ in range(generator.choice([1, 1, 1, 2, 4])):
        pattern = generator.choice([r"%?\w+|\s+|.", r"%?\w+|\s+|.", r".*\n"])
        pieces = re.findall(pattern, text) or [""]
        place = generator.randrange(len(pieces))
        like = [piece for piece in pieces if piece[:1] == pieces[place][:1]]
        other = generator.choice(generator.choice([pieces, like, like, ODD_TOKENS]))
        pieces[place] = generator.choice(["", other, other, pieces[place] + other])
        text = "".join(pieces)
    return text


def check_mutant(text):
    """Says whether it was accepted. If so, it must print to a fixed point."""
    with warnings.catch_warnings(action="ignore"):
        try:
            printed = print_shader(parse_shader(text))
        except NirError as error:
            assert error.message and str(error)
            return False
        assert print_shader(parse_shader(printed)) == printed
        return True


def test_mutants():
    generator = random.Random(1)
    samples = [path.read_text() for path in sorted(FROZEN.glob("*.nir"))]
    accepted = [check_mutant(mutant(generator.choice(samples), generator)) for _ in range(600)]
    assert 0 < sum(accepted) < len(accepted)
