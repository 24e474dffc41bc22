"""nir-tv on pairs, on logs and on folders."""

import shlex
from pathlib import Path

import pytest

from nirkit.tools import nir_import, nir_opt, nir_run, nirc
from nirkit.tools.nir_tv import main

HEAD = """shader: MESA_SHADER_VERTEX
name: {name}
decl_var shader_in uint x (VERT_ATTRIB_GENERIC0.x, 0, 0)
decl_var shader_out uint p (VARYING_SLOT_VAR0.x, 0, 0)
{declarations}
impl main {{
    %dx = deref_var &x
    %x = @load_deref (%dx)
    {body}
    %p = deref_var &p
    @store_deref (%p, %r)
}}
"""
DOUBLED = "%r = iadd %x, %x"
SHIFTED = "%c = load_const (1); %r = ishl %x, %c"
SQUARED = "%r = imul %x, %x"
BY_SEVEN = "%c = load_const (7); %r = udiv %x, %c"


def text(body, declarations="", name="a"):
    return HEAD.format(body=body.replace("; ", "\n    "), declarations=declarations, name=name)


@pytest.fixture
def tv(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*contents, flags=""):
        names = ["a.nir", "b.nir"] if len(contents) == 2 else ["passes.log"]
        for name, content in zip(names, contents, strict=True):
            Path(name).write_text(content)
        status = main([*names, *flags.split()])
        last = capsys.readouterr().out.splitlines()[-1]
        assert (status == 0) == last.startswith(("same", "proved"))
        return last

    return run


def test_the_number_of_runs_is_reported(tv):
    assert tv(text(DOUBLED), text(SHIFTED), flags="-effort 0 -runs 9").startswith(
        "same in 9 seeded runs"
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("magic", "addend"), [(0x92492493, 0), (0x92492492, 1)], ids=["too large", "overflows"]
)
def test_a_wrong_magic_number_shows_on_every_seed(tv, seed, magic, addend):
    body = (
        f"%m = load_const ({magic:#x}); %i = load_const ({addend}); %s = load_const (2); "
        "%n = iadd %x, %i; %h = umul_high %n, %m; %r = ushr %h, %s"
    )
    assert tv(text(BY_SEVEN), text(body), flags=f"-effort 0 -seed {seed}").startswith("different")


def guarded(value):
    """Only one value of a uniform, which is none of the constants, enters the arm."""
    body = (
        "%dk = deref_var &k; %k = @load_deref (%dk); %a = load_const (1000); %s = iadd %k, %a; "
        "%b = load_const (77777); %c = ieq %s, %b; %t = deref_var &t; @store_deref (%t, %x); "
        f"if %c {{; %v = load_const ({value}); @store_deref (%t, %v); }}; %r = @load_deref (%t)"
    )
    return text(body, "decl_var uniform uint k (0, 0, 0)\ndecl_var shader_temp uint t")


def test_inputs_are_steered_into_an_arm_and_the_flags_repeat_them(tv, capsys):
    last = tv(guarded(1), guarded(2), flags="-effort 0")
    assert last.startswith("different, with nir-run ")
    for name, value in (("a.nir", 1), ("b.nir", 2)):
        assert nir_run.main([name, *shlex.split(last.partition("nir-run")[2])]) == 0
        assert f"vertex 63:\n  p = {value}\n" in capsys.readouterr().out


def test_uniforms_that_moved_to_a_buffer_are_unknown(tv):
    loose = text("%k = deref_var &k; %r = @load_deref (%k)", "decl_var uniform uint k (0, 0, 0)")
    lowered = text("%z = load_const (0); 32 %r = @load_ubo (%z, %z) (align_mul=4, range=4)")
    assert tv(loose, lowered).startswith("unknown: the interface changed: ")


def test_members_of_an_undeclared_block_go_by_name(tv):
    def loads(*order):
        steps = [
            f"%d{m} = deref_struct &%u->{m} (ubo uint); %{m} = @load_deref (%d{m})" for m in order
        ]
        body = f"%u = deref_var &u (ubo U); {'; '.join(steps)}; %r = isub %m, %n"
        return text(body, "decl_var ubo U u (~0, 0, 0)")

    assert tv(loads("m", "n"), loads("n", "m")).startswith(("same", "proved"))
    assert tv(loads("m", "n"), loads("n", "m").replace("%m, %n", "%n, %m")).startswith("different")


def test_a_large_undeclared_uniform_buffer_can_be_checked(tmp_path):
    body = "%z = load_const (0); %o = load_const (3264); 32 %r = @load_ubo (%z, %o) (align_mul=4)"
    (tmp_path / "a.nir").write_text(text(body, "decl_var ubo vec4[206] uniform_0 (0, 0, 0)"))
    assert nir_opt.main([str(tmp_path / "a.nir"), "-pass", "dce", "-check-each"]) == 0


def log(*entries):
    return "".join(f"nir_opt_idle\n{name}\n{dump}\n" for name, dump in entries)


def test_the_pass_that_breaks_a_shader_in_the_middle_of_a_log_is_named(tv):
    passes = log(
        ("nir_lower_vars_to_ssa", text(DOUBLED)),
        ("nir_lower_vars_to_ssa", text(BY_SEVEN, name="b")),
        ("nir_opt_algebraic", text(SHIFTED)),
        ("nir_opt_cse", text(BY_SEVEN, name="b")),
        ("nir_opt_broken", text(SQUARED)),
        ("nir_opt_dce", text(SQUARED)),
    )
    assert tv(passes, flags="-html page.html").startswith("different after nir_opt_broken (line ")
    page = Path("page.html").read_text()
    assert "nir_opt_broken: different" in page and "nir_opt_cse" not in page


def test_a_sound_log_passes_and_an_unreadable_dump_does_not(tv):
    sound = log(("nir_a", text(DOUBLED)), ("nir_b", text(SHIFTED)))
    assert " each of 1 passes" in tv(sound)
    assert tv(sound + log(("nir_c", text("%r = iadd %x, %nowhere")))).startswith("unknown: 1 of 2")


def test_one_shader_alone_is_refused(tmp_path, capsys):
    (tmp_path / "a.nir").write_text(text(DOUBLED))
    assert main([str(tmp_path / "a.nir")]) == 1
    assert "no shader is printed twice" in capsys.readouterr().err


def test_a_pair_is_proved_or_the_solvers_inputs_refute_it(tv):
    assert tv(text(DOUBLED), text(SHIFTED)) == "proved"
    rare = "%c = load_const (0x1234567); %m = imul %x, %c; %d = load_const (99); %e = ieq %m, %d; "
    assert tv(text(DOUBLED), text(rare + "%s = iadd %x, %x; %r = bcsel %e, %d, %s")).startswith(
        "different, with nir-run "
    )


def test_two_folders_give_a_tally(tmp_path, capsys):
    for name, body in {"a/x": DOUBLED, "a/y": DOUBLED, "a/z": DOUBLED, "b/x": SHIFTED}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.nir").write_text(text(body))
    (tmp_path / "b/y.nir").write_text(text(SQUARED))
    assert main([str(tmp_path / "a"), str(tmp_path / "b"), "-j", "2"]) == 1
    first, second, tally = capsys.readouterr().out.splitlines()
    assert first.startswith("y: different") and second == "z: unknown: it has no twin"
    assert tally == "different: of 3 pairs, 1 proved, 0 same, 1 unknown, 1 different"


@pytest.mark.parametrize(
    ("tool", "flag"), [(nir_opt, "-prove-each"), (nirc, "-prove")], ids=["nir-opt", "nirc"]
)
def test_a_compilation_is_proved_or_its_bad_step_is_named(tool, flag, tmp_path, capsys):
    (tmp_path / "a.vert").write_text(
        "#version 450\nlayout(location = 0) in uint x; layout(location = 0) out uint p;\n"
        "void main() { uint t = x + 0; p = t / 7; }"
    )
    source = str(tmp_path / "a.nir")
    assert nir_import.main([str(tmp_path / "a.vert"), "-o", source]) == 0
    command = ["-O", flag, source, "-o", str(tmp_path / "out")]
    assert tool.main(command) == 0
    assert "warning" not in capsys.readouterr().err
    (tmp_path / "bad.rules").write_text("wrong: udiv(a, 7) => ushr(a, 3)")
    assert tool.main([*command, "-rules", str(tmp_path / "bad.rules")]) == 1
    assert "error: algebraic (step " in capsys.readouterr().err
