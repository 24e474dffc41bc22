"""Reading assembly: the frozen sample, located errors, and mutated files."""

import random
import re
import warnings
from pathlib import Path

import pytest

from nirkit.backend.vec4 import assembly_stats, is_assembly, load_assembly
from nirkit.ir.errors import NirError
from nirkit.ir.text.printer import print_shader
from support.execute import results

SAMPLE = (Path(__file__).parents[2] / "frozen" / "version1.vec4").read_text()
HEAD = SAMPLE[: SAMPLE.index(".code")] + ".code\n"
INPUTS = {"b": {"count": 1, "data": [[0] * 4] * 2}, "albedo": [[[0, 0, 0, 0]]] * 3}


def test_the_frozen_sample_runs():
    found = results(load_assembly(SAMPLE, "sample"), INPUTS, groups=(1, 1, 1))["b"]
    assert found == {"count": 7, "data": [[8.5, 1.0, 5.0, 5.0], [7.5, 0.3125, -5.0, -5.0]]}
    counts = {"instructions": 25, "registers": 4, "spills": 1, "fills": 1}
    assert assembly_stats(SAMPLE, "sample") == counts


def test_a_file_as_people_save_it():
    saved = "\ufeff// mine\n\n" + SAMPLE.replace("    ", "\t").replace("\n", " \r\n").rstrip()
    assert is_assembly(saved) and not is_assembly("nir_version: 1\n// vec4_version: 1\n")
    assert print_shader(load_assembly(saved, "a")) == print_shader(load_assembly(SAMPLE, "b"))


@pytest.mark.parametrize(
    ("code", "column", "message"),
    [
        ("b2f r0.x, r0.x", 1, "expected an operation"),
        ("mov r4.x, #1", 5, "there is no r4"),
        ("mov r0.yx, #(1 2)", 5, "a write mask names each lane once"),
        ("fadd r0.xy, r0.xy, r1.x", 20, "expected 2 lanes, not 1"),
        ("fadd r0.x, r0.x", 16, "expected `,`"),
        ("iadd r0.x, -r0.x, #1", 12, "expected lanes of a register"),
        ("iadd.sat r0.x, r0.x, #1", 1, "cannot saturate"),
        ("fdot2 r0.xy, r0.xy, r0.xy", 7, "a write mask of 1 lanes"),
        ("iadd r0.xyz, #(1 2 3), #(4 5 6)", 24, "at most 4 constant words"),
        ("mov r0.x, #4294967296", 11, "expected a 32-bit constant"),
        ("ld_shared r0.x, [r0.xy]", 18, "an index is one lane"),
        ("ld_shared r0.x, [0] base=x", 21, "cannot take base=x"),
        ("ld_system r0.x, $nothing", 1, r"declares no variable \$nothing"),
        ("ld_system r0.x, $b", 1, "is no system value"),
        ("ld_system.w r0.x, $id", 1, "only 3 lanes"),
        ("ld_spec r0.x, $id", 1, "no specialisation constant"),
        ("ddx r0.xy, r0.x", 1, "only 1 lanes"),
        ("ld_image r0.x, $albedo, r0.x, #0, #0", 1, "sampler2D has 2 coordinates"),
        ("endif", 1, "has no open if"),
        ("loop", 1, "never closed"),
        ("break", 1, "break"),
        ("ret\nret", 1, "can never run"),
    ],
)
def test_errors_are_located(code, column, message):
    with pytest.raises(NirError, match=message) as caught:
        load_assembly(HEAD + code, "bad.vec4")
    assert str(caught.value).startswith(f"bad.vec4:{(HEAD + code).count(chr(10)) + 1}:{column}: ")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("vec4_version: 1", "vec4_version: 2", 1, "this is version 2"),
        ("registers: 4", "registers: 0", 2, "1 to 256 registers"),
        ("uvec3 id", "uvec7 id", 15, "uvec7"),
    ],
)
def test_errors_before_the_code(old, new, line, message):
    with pytest.raises(NirError, match=message) as caught:
        load_assembly(SAMPLE.replace(old, new), "bad.vec4")
    assert caught.value.line == line


def test_mutated_code_loads_or_is_refused_with_a_line():
    chance = random.Random(1)
    tokens = re.findall(r"\w+|\s+|.", SAMPLE[len(HEAD) :])
    refused = 0
    for _ in range(400):
        mutated = list(tokens)
        for _ in range(chance.randint(1, 2)):
            mutated[chance.randrange(len(tokens))] = chance.choice(["", "9" * 12, *tokens])
        try:
            with warnings.catch_warnings(action="ignore"):
                load_assembly(HEAD + "".join(mutated), "mutant")
        except NirError as error:
            assert error.path == "mutant" and error.line >= HEAD.count("\n")
            refused += 1
    assert 200 < refused < 400
