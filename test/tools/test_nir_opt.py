import re
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from pygments.token import Error, Name

from nirkit.tools import nir_lower, nir_opt, nirc
from nirkit.tools.cli.lexer import NirLexer, for_terminal

PLUGIN = str(Path(__file__).parent / "Inputs" / "faulty_passes.py")
SHADER = """decl_var shader_in vec2 uv location=0
decl_var shader_out float o location=0
impl main {
    %0 = deref_var &uv
    %1 = @load_deref (%0)
    %2 = fsin %1
    %3 = fneg %1.x
    %4 = fneg %3
    %5 = fmax %4, %1.y
    %6 = fadd %5, %1.y
    %7 = deref_var &o
    @store_deref (%7, %6)
}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run nir-opt on blur.nir in a folder of its own; gives the status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(flags, text=SHADER):
        Path("blur.nir").write_text(text)
        status = nir_opt.main([*shlex.split(flags), "blur.nir"])
        return status, *capfd.readouterr()

    return run


def in_a_process(arguments):
    """For plug-ins, which would otherwise stay registered for other tests."""
    command = [Path(sys.executable).with_name(arguments[0]), *arguments[1:]]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_misspelt_pass(run):
    for flag in ("-pass", "-debug-only"):
        status, out, err = run(f"{flag} copy-prop-var")
        assert (status, out) == (2, "")
        assert "did you mean 'copy-prop-vars'?" in err


def test_mesas_name_for_a_pass_leads_to_ours(run):
    assert "did you mean 'dce'?" in run("-pass nir_opt_dce")[2]


def test_an_output_with_a_slash_is_no_file(run):
    status, _, err = run("-o new/")
    assert (status, Path("new").exists()) == (1, False)
    assert "names a folder" in err


def test_list_passes(run):
    assert re.search(r"^dce +[A-Za-z]", run("-list-passes")[1], re.M)


def test_print_after_all(run):
    _, out, err = run("-pass cse,dce -print-after-all")
    _, after_cse, after_dce = re.split(r"// \*\*\* IR after \w+ \(step [12]\) \*\*\*", err)
    assert "fsin" in after_cse and "fsin" not in after_dce
    assert out == run("-pass cse,dce")[1]


def test_print_changed_keeps_the_numbers(run):
    err = run("-pass cse,dce -print-changed")[2]
    assert "after cse" not in err and "after dce (step 2)" in err
    changes = [line.split() for line in err.splitlines() if line.startswith(("+", "-"))]
    assert changes == [["-", "32x2", "%2", "=", "fsin", "%1"]]


def test_debug_only(run):
    err = run("-pass dce,algebraic -debug-only algebraic")[2]
    assert "// rules: " in err and "fsin" not in err


def test_stats_and_times(run):
    err = run("-pass dce,dce -stats -time-passes")[2]
    assert re.search(r"^ +2 +1 +-1  dce$", err, re.M)
    assert "instructions: 9 -> 8" in err
    assert re.search(r"^ +[0-9.]+ +[0-9.]+% +2  dce$", err, re.M)


def test_bisecting_reaches_single_rules(run):
    flags = "-pass algebraic,dce -opt-bisect-limit"
    _, out, err = run(f"{flags} 1")
    assert out.count("fneg") == 2 and "skipped the steps after 1" in err
    _, out, err = run(f"{flags} 2")
    assert "fneg" not in out and "fsin" in out and "step 2:   rule " in err
    _, out, err = run(f"{flags} -1")
    assert "fsin" not in out and "skipped" not in err


@pytest.mark.parametrize(
    ("fault", "flag", "message"),
    [
        ("order", "-verify-each", r"after faulty-order \(step 2\), .*defin"),
        ("report", "-verify-each", r"after faulty-report \(step 2\), .*reported no progress"),
        ("crash", "-verify-each", r"in faulty-crash \(step 2\), IndexError.*\n.*\.py:\d+:1: note"),
        ("result", "-check-each", r"faulty-result \(step 2\) changed a result"),
    ],
)
def test_a_faulty_pass_is_named_and_reproduced(run, fault, flag, message):
    Path("blur.nir").write_text(SHADER)
    first = in_a_process(
        ["nir-opt", "-load", PLUGIN, f"-pass=dce,faulty-{fault}", flag, "blur.nir"]
    )
    assert (first.returncode, first.stdout) == (1, "")
    assert re.match("nir-opt: internal error: " + message, first.stderr)
    command = shlex.split(first.stderr.partition("note: reproduce with: ")[2])
    assert command[-1] == "blur.step1.nir" and "fsin" not in Path(command[-1]).read_text()
    assert re.search(message.replace("2", "1"), in_a_process(command).stderr)


def test_check_each_names_the_wrong_rule_among_right_ones(run):
    Path("wrong.rules").write_text("max-is-min: fmax(a, b) => fmin(a, b)\n")
    status, out, err = run("-O -rules wrong.rules -check-each")
    assert (status, out) == (1, "")
    assert re.search(r"rule max-is-min, in algebraic \(step \d+\), changed a result", err)
    assert all(part in err for part in ("before: o", "after:  o", "uv = ", "-rules wrong.rules"))


def test_check_each_passes_a_right_pipeline(run):
    status, out, err = run("-O -check-each")
    assert (status, out) == (0, run("-O")[1])
    assert "the same" in err


@pytest.mark.parametrize(
    "text", [SHADER.replace("%2 = fsin %1", "@summon_rain (%0)"), "impl main { }"]
)
def test_check_each_never_passes_what_it_could_not_compare(run, text):
    status, out, err = run("-pass dce -check-each", text)
    assert (status, out) == (1, "")
    assert "error: -check-each" in err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_the_page_marks_changes_and_folds_the_rest(run):
    run("-pass cse,cse,dce -html page.html")
    page = Page("page.html")
    assert [page.tags.count(tag) for tag in ("section", "aside", "del", "ins")] == [2, 1, 1, 0]
    assert "cse · cse" in page.text
    assert not re.search(r"(src|href)=", Path("page.html").read_text(encoding="utf-8"))


def test_the_page_folds_declarations_that_did_not_change(run):
    run("-pass dce -html page.html")
    assert Page("page.html").tags.count("details") == 1, "in the second column alone"


def test_nir_lower_and_nirc_write_the_page(run):
    run("")
    assert nir_lower.main("-option lower_fsat -target vec4 -html a.html blur.nir".split()) == 0
    assert Page("a.html").tags.count("section") > 1
    glsl = "#version 450\nlayout(location=0) out float o; // <b>bold</b>\nvoid main() { o = 1.0; }"
    Path("a.frag").write_text(glsl)
    assert nirc.main("-O -html b.html a.frag -o a.spv".split()) == 0
    assert "// <b>bold</b>" in Page("b.html").text
    assert nirc.main("-O -html a.frag a.frag -o a.spv".split()) != 0
    assert Path("a.frag").read_text() == glsl
    assert nirc.main("-O -html c.html . -o out".split()) == 2


def test_nircs_page_shows_the_legalising_passes(run):
    run("", SHADER.replace("fmax %4, %1.y", "fsat %4"))
    assert nirc.main("-html page.html blur.nir -o a.spv".split()) == 0
    assert "legalize-alu" in Page("page.html").text


def test_printing_around_one_pass(run):
    err = run("-pass cse,dce,cse -print-before=dce -print-after=dce")[2]
    titles = re.findall(r"\*\*\* IR (.*) \*\*\*", err)
    assert titles == ["before dce (step 2)", "after dce (step 2)"]
    assert ["fsin" in part for part in err.split("after dce")] == [True, False]
    assert "did you mean 'dce'?" in run("-print-before dec")[2]


def test_shader_text_stays_text_on_the_page(run):
    name = '"\'><img src=x onerror=alert(1)>$columns</script>"'
    hostile = SHADER.replace("uv", name).replace("main", name).replace("%3", "%" + name)
    assert run("-pass dce -html page.html", f"name: <img>\n{hostile}")[0] == 0
    page = Page("page.html")
    assert "img" not in page.tags and page.tags.count("script") == 1
    assert f"deref_var &{name}" in page.text


def test_dot(run):
    text = 'impl main {\n%"a b" = load_const (true)\nloop {\nif %"a b" { break }\n}\n}'
    out = run("-dot", text)[1]
    edges = re.findall(r"f0_b(\d) -> f0_b(\d)", out)
    assert ["".join(edge) for edge in edges] == ["01", "12", "13", "25", "34", "41"]
    assert 'if %\\"a b\\"' in out and "f0_b4 -> f0_b1 [style=dashed]" in out


def test_the_lexer_covers_the_format():
    for path in (Path(__file__).parents[1] / "frozen" / "nir").glob("*.nir"):
        text = path.read_text()
        kinds = {kind for kind, _ in NirLexer().get_tokens(text)}
        assert Error not in kinds and {Name.Variable, Name.Function, Name.Builtin} <= kinds
        assert re.sub(r"\x1b\[[0-9;]*m", "", for_terminal(text)) == text


def test_reproducers_go_where_the_environment_says(run, monkeypatch):
    monkeypatch.setenv("NIRKIT_REPRODUCERS", "kept/here")
    Path("wrong.rules").write_text("wrong: fmax(a, b) => fmin(a, b)")
    status, _, said = run("-rules wrong.rules -pass algebraic -check-each")
    assert status == 1 and said.endswith(" kept/here/blur.step0.nir\n")
    assert list(Path().rglob("*.step*")) == [Path("kept/here/blur.step0.nir")]


def test_a_rule_that_tests_an_unknown_option_draws_a_warning(run):
    Path("typo.rules").write_text(
        "typo: fsin(a) => fcos(a) if lower_fdvi\n"
        "fine: fsin(a) => fcos(a) if lower_fdiv, !no_reassociate\n"
    )
    status, _, said = run("-rules typo.rules")
    assert (status, said) == (
        0,
        "typo.rules: warning: the rule typo tests the unknown option 'lower_fdvi'; "
        "did you mean 'lower_fdiv'?\n",
    )
