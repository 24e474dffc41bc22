"""The limits, through the tools: past them a refusal, below them everything works."""

import json
import tracemalloc
from pathlib import Path

import pytest

from nirkit.ir.limits import MAX_NESTING
from nirkit.tools import nir_import, nir_opt, nir_run, nir_stats, nirc

SHADER = """decl_var shader_in flat int a location=0
decl_var shader_out int o location=0
DECLARATIONS
impl main {
%a = deref_var &a
%v0 = @load_deref (%a)
%o = deref_var &o
%one = load_const (1)
%c = ilt %one, %v0
@store_deref (%o, %one)
BODY
}
"""
BUMP = "%r# = @load_deref (%o); %s# = iadd %r#, %v0; @store_deref (%o, %s#);"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def repeat(text, count):
    """In each copy, `#` is its number and `^` the next."""
    return "".join(text.replace("#", str(n)).replace("^", str(n + 1)) for n in range(count))


def write(body, declarations=""):
    text = SHADER.replace("BODY", body).replace("DECLARATIONS", declarations)
    Path("in.nir").write_text(text.replace(";", "\n"))


def result_of(path, capsys):
    assert nir_run.main([path, "-set", "a=777", "-size", "1x1", "-json"]) == 0
    return json.loads(capsys.readouterr().out)["outputs"]


def else_ifs(count):
    arm = "%k# = load_const (#); %t# = ieq %v0, %k#; if %t# {; @store_deref (%o, %k#); } else {;"
    return repeat(arm, count) + "};" * count


COUNTED_LOOP = (
    "decl_var int i#; %i# = deref_var &i#; @store_deref (%i#, %v0); loop {;"
    "%n# = @load_deref (%i#); %t# = ine %n#, %v0; if %t# {; break; };"
    "%m# = iadd %n#, %one; @store_deref (%i#, %m#);"
)
LARGE = {
    "else ifs": (else_ifs(MAX_NESTING),),
    "nested loops": (repeat(COUNTED_LOOP, 1000) + repeat(BUMP, 1) + "};" * 1000,),
    "loops of one trip": ("loop {;" * 1000 + repeat(BUMP, 1) + "break; };" * 1000,),
    "a chain longer than the stack": (
        repeat("%v^ = imul %v#, %v0;", 25_000) + "@store_deref (%o, %v25000)",
    ),
    "calls": (
        "call f0",
        repeat("impl f# {; call f^; };", 1000)
        + "impl f1000 {; %o = deref_var &o; %k = load_const (5); @store_deref (%o, %k); }",
    ),
    "nested structs": (
        "%d0 = deref_var &s;"
        + repeat("%d^ = deref_struct &%d#->m;", 1000)
        + "@store_deref (%d1000, %v0); %r = @load_deref (%d1000); @store_deref (%o, %r)",
        repeat("decl_struct S# { S^ m };", 999) + "decl_struct S999 { int m }; decl_var S0 s",
    ),
}


@pytest.mark.parametrize("case", LARGE)
def test_below_the_limits_everything_works(case, capsys):
    write(*LARGE[case])
    expected = result_of("in.nir", capsys)
    assert nirc.main(["-O", "in.nir", "-o", "out.spv"]) == 0
    assert nirc.main(["out.spv", "-target", "vec4", "-o", "out.vec4"]) == 0
    assert result_of("out.vec4", capsys) == expected


@pytest.mark.parametrize("tool", [nir_import, nir_opt, nir_run, nir_stats, nirc])
def test_one_level_too_many(tool, capsys):
    write("loop {;" * (MAX_NESTING + 1) + "break; };" * (MAX_NESTING + 1))
    assert tool.main(["in.nir", "-o", "out"]) == 1
    assert capsys.readouterr().err.startswith("in.nir:1034:1: error: control flow is nested deeper")
    assert not Path("out").exists()


@pytest.mark.parametrize(("levels", "leaf"), [(60, ""), (12, repeat("decl_var int x#;", 1000))])
def test_inlining_that_would_grow_past_the_limit(levels, leaf, capsys):
    write(
        "call f0", repeat("impl f# {; call f^; call f^; };", levels) + f"impl f{levels} {{;{leaf}}}"
    )
    assert nirc.main(["in.nir", "-target", "vec4", "-o", "out"]) == 1
    assert "more than the limit of 2,000,000 instructions" in capsys.readouterr().err
    assert nirc.main(["in.nir", "-O", "-o", "out"]) == 0, "SPIR-V can keep the calls"


COPY = "%s = deref_var &s; %t = deref_var &t; @copy_deref (%t, %s);"
STORE = "%r = @load_deref (%e); @store_deref (%o, %r)"
HUGE = {
    "zeros": (
        "%s = deref_var &s; %e = deref_array &(*%s)[%v0];" + STORE,
        "decl_var int[500000000] s = { }",
    ),
    "copy": (
        COPY,
        "decl_var shader_in flat int[500000000] s location=1;"
        "decl_var shader_out int[500000000] t location=1",
    ),
    "structs that double": (
        COPY
        + "%d0 = deref_struct &%t->m;"
        + repeat("%d^ = deref_struct &%d#->m;", 38)
        + "%e = deref_struct &%d38->m;"
        + STORE,
        repeat("decl_struct S# { S^ m; S^ n };", 39)
        + "decl_struct S39 { int m }; decl_var S0 s = { }; decl_var S0 t",
    ),
}
COMMANDS = [
    (nirc, "-O -verify"),
    (nirc, "-target vec4"),
    (nir_run, "-random 1"),
    (nir_stats, ""),
]


@pytest.mark.parametrize("case", HUGE)
def test_a_huge_type_is_taken_or_refused_in_little_memory(case, capsys):
    write("")
    for tool, flags in COMMANDS:  # so that nothing is left to import
        assert tool.main(["in.nir", *flags.split(), "-o", "out"]) == 0
    write(*HUGE[case])
    tracemalloc.start()
    try:
        for tool, flags in COMMANDS:
            status = tool.main(["in.nir", *flags.split(), "-o", "out"])
            errors = capsys.readouterr().err
            assert status == 0 or (errors.startswith("in.nir:") and ": error: " in errors)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
