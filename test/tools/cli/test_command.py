import pytest

import nirkit
from nirkit.ir.errors import InternalError, NirError, warn
from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool

FAULTS = {
    "bad.nir": NirError("no such \x1b[2Jvalue", line=3, column=7),
    "ours.nir": InternalError("after dce, %7 is gone"),
    "bug.nir": KeyError(5),
    "slow.nir": KeyboardInterrupt(),
}


@tool("demo", example="demo -pass a in.nir")
def demo(
    source: flags.Source = "-",
    output: flags.Output = "-",
    passes: flags.Passes = None,
    defines: flags.Defines = None,
    jobs: flags.Jobs = 1,
    optimize: flags.Optimize = False,
):
    if source in FAULTS:
        raise FAULTS[source]
    if source == "odd.nir":
        warn("unknown intrinsic")
    print(source, output, flags.split_commas(passes), defines, jobs, optimize)


@pytest.mark.parametrize(
    ("line", "seen"),
    [
        ("-pass a -pass=b,c --pass d", "- - ['a', 'b', 'c', 'd'] None 1 False"),
        ("in -o=x -O", "in x [] None 1 True"),
        ("-DA=1 -D B=2 -j4", "- - [] ['A=1', 'B=2'] 4 False"),
        ("-o -odd -- -name", "-name -odd [] None 1 False"),
    ],
)
def test_spellings_of_flags(line, seen, capsys):
    assert demo(line.split()) == 0
    assert capsys.readouterr().out.strip() == seen


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("-pas a", 2, "unknown flag '-pas'; did you mean '-pass'?"),
        ("-opt-foo", 2, "unknown flag '-opt-foo'"),
        ("-O=2", 2, "-O takes no value"),
        ("-o", 2, "-o needs a value"),
        ("-j 0", 2, "Invalid value for '-j'"),
        ("a b", 2, "extra argument"),
        ("bad.nir", 1, "bad.nir:3:7: error: no such ?[2Jvalue\n"),
        ("ours.nir", 1, "demo: internal error: after dce, %7 is gone\n"),
        ("bug.nir", 1, "demo: internal error: KeyError: 5"),
        ("slow.nir", 130, "demo: interrupted\n"),
    ],
)
def test_one_message_and_the_right_status(line, status, message, capsys):
    assert demo(line.split()) == status
    out, err = capsys.readouterr()
    assert message in err and "Traceback" not in err and out == ""


def test_a_warning_names_the_file_and_does_not_fail(capsys):
    assert demo(["odd.nir"]) == 0
    assert capsys.readouterr().err == "odd.nir: warning: unknown intrinsic\n"


def test_colour_on_a_terminal_unless_refused(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    for refusal, coloured in (("", True), ("1", False)):
        monkeypatch.setenv("NO_COLOR", refusal)
        demo(["bad.nir"])
        assert ("\x1b[1;31merror:" in capsys.readouterr().err) == coloured


def test_help_version_and_completion(capsys, monkeypatch):
    assert demo(["-help"]) == demo(["--version"]) == 0
    assert f"Example:\n  demo -pass a in.nir\ndemo (nirkit) {nirkit.__version__}\n" in (
        capsys.readouterr().out
    )
    monkeypatch.setenv("_DEMO_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "demo -pa")
    monkeypatch.setenv("COMP_CWORD", "1")
    with pytest.raises(SystemExit):
        demo([])
    assert capsys.readouterr().out == "-pass\n"
