"""The public Python API. test_documented_commands.py runs the examples of its page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import nirkit
from nirkit.backend.target import TARGETS
from nirkit.tools import nir_opt
from support.toolchain import compile_glsl, validate

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/python.md").read_text()

# Released: a name may be added here, but never removed.
SURFACE = """
    parse load to_text validate clone run_passes optimize lower emit interpret compare bits_to_float
    function_pass shader_pass register_target define_option Context Comparison NirError NirWarning
    Shader Function Variable Body Block If Switch Case Loop Instr Lanes Src
    Alu Const Deref Intrinsic Tex Call Phi Jump Opaque Undef LoadSymbol
    Builder before after at_start at_end lane
    Type Analysis can_move can_speculate kind_of mode_of get_index set_index
    define_opcode define_intrinsic
""".split()

EVERY_KIND = """#version 450
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
vec4 tap(float k) { return texture(image, uv * k); }
void main() {
    colour = vec4(0.0);
    for (float k = 1.0; k < 4.0; k++) colour += tap(k);
    colour.a -= uv.x;
    switch (int(uv.y)) { case 1: colour.r = 1.0; }
}
"""
SQUARE = """
decl_var shader_in float x location=0
decl_var shader_out float y location=0
impl main {
    %in = deref_var &x
    %x = @load_deref (%in)
    %square = fmul! %x, %x
    %out = deref_var &y
    @store_deref (%out, %square)
}
"""


def python(code, **options):
    return subprocess.run([sys.executable, *code], capture_output=True, text=True, **options)


def test_the_surface_is_pinned_and_documented():
    assert sorted(nirkit.__all__) == sorted(SURFACE)
    for name in SURFACE:
        assert getattr(nirkit, name).__name__ == name
        assert re.search(rf"`{name}[`(]", PAGE), f"{name} is not documented"
    with pytest.raises(AttributeError):
        _ = nirkit.parse_shader


def test_each_documented_attribute_exists():
    shader = nirkit.load(EVERY_KIND.encode(), stage="frag")
    nirkit.run_passes(shader, "lower-vars-to-ssa")
    blocks = [block for function in shader.functions for block in function.blocks()]
    instructions = [instr for block in blocks for instr in block.instructions()]
    samples = [
        *(shader, *shader.functions, *shader.variables, shader.functions[0].body),
        *(*blocks, *(block.next for block in blocks), *instructions),
        *(case for block in blocks for case in getattr(block.next, "cases", [])),
        *(src for instr in instructions for src in instr.srcs),
        *(nirkit.Analysis(shader.functions[0]), shader.variables[0].type),
        *(nirkit.Context(), nirkit.NirError(""), nirkit.Comparison("same")),
        *(nirkit.at_end(blocks[0]), nirkit.Opaque("OpNop", [], None)),
    ]
    rows = re.findall(r"(?m)^\| `([A-Z]\w+)` \| (.+) \|$", PAGE)
    assert len(rows) > 20
    for name, text in rows:
        sample = next(each for each in samples if isinstance(each, getattr(nirkit, name)))
        for attribute in set(re.findall(r"`([a-z_]+)[`(]", text)) - {"lane", "specialize"}:
            assert hasattr(sample, attribute), f"{name}.{attribute}"


def test_a_registered_target_sees_no_switch(monkeypatch):
    monkeypatch.setitem(TARGETS, "text", None)  # so that it is taken out again
    nirkit.register_target("text", [], nirkit.to_text)
    shader = nirkit.load(compile_glsl(EVERY_KIND, "frag"))
    assert "switch" in nirkit.to_text(shader)
    nirkit.lower(shader, "text")
    assert "switch" not in nirkit.emit(shader, "text")


def test_importing_nirkit_imports_nothing_else():
    code = "import sys, nirkit; print([name for name in sys.modules if 'nirkit.' in name])"
    assert python(["-c", code]).stdout == "[]\n"


def test_type_checkers_see_the_same_names():
    stated = re.findall(r"import (\w+) as \1\n", (ROOT / "tools/package_init.py").read_text())
    assert sorted(stated) == sorted(SURFACE)


def test_spirv_goes_through_and_emit_leaves_the_shader_alone():
    original = nirkit.load(compile_glsl(EVERY_KIND, "frag"))
    shader = nirkit.clone(original)
    nirkit.optimize(shader)
    nirkit.lower(shader, options=["lower_fsub"])
    text = nirkit.to_text(shader)
    assert "fsub" not in text and "call" not in text
    module = nirkit.emit(shader)
    validate(module)
    assert nirkit.to_text(shader) == text
    assert nirkit.compare(original, nirkit.load(module)).verdict == "same"


def test_an_edit_of_control_flow_between_calls_is_seen():
    shader = nirkit.parse(SQUARE)
    nirkit.run_passes(shader, ["cse"])  # it caches dominance
    square = shader.functions[0].instructions()[2]
    x = square.srcs[0].value
    build = nirkit.before(square)
    branch = build.begin_if(build.alu("flt", x, build.real(0.0)))
    negative = build.alu("fneg", x)
    build.enter(branch.else_body)
    positive = build.alu("fadd", x, x)
    build.leave(branch)
    square.replace_with(build.if_phi(branch, negative, positive))
    assert negative.exact
    nirkit.optimize(shader)
    for given, expected in ((-3.0, 3.0), (3.0, 6.0)):
        assert nirkit.interpret(shader, {"x": given}, size=(1, 1))["outputs"] == {"y": [expected]}
    assert nirkit.compare(nirkit.parse(SQUARE), shader).verdict == "different"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda shader: nirkit.run_passes(shader, ["dcee"]), "did you mean 'dce'"),
        (lambda shader: nirkit.lower(shader, options="lower_fdvi"), "did you mean 'lower_fdiv'"),
        (lambda shader: nirkit.emit(shader, "spriv"), "did you mean 'spirv'"),
        (lambda shader: nirkit.interpret(shader, {"z": 1}), "z"),
        (lambda _: nirkit.load("absent.spv"), "absent.spv: error: cannot read"),
        (lambda _: nirkit.load(b"void main() {}", stage="fragg"), "did you mean 'frag'"),
        (lambda _: nirkit.parse("impl main {\n %a = fneg %b\n}", "a.nir"), "a.nir:2:"),
        (lambda _: nirkit.shader_pass("a,b", ""), "letters, digits and hyphens"),
    ],
)
def test_misuse_is_a_nir_error(call, message):
    with pytest.raises(nirkit.NirError, match=message):
        call(nirkit.parse(SQUARE))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", "faulty returned None, and must return whether it changed anything"),
        ("return function.nonsense", "faulty.py:4:1: error: AttributeError"),
        ("function.instructions()[1].remove(); return True", "faulty left an invalid shader"),
        ("return (", "faulty.py:4:12: error: '(' was never closed"),
    ],
)
def test_a_plugin_is_blamed_for_its_own_faults(body, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.nir").write_text(SQUARE)
    Path("faulty.py").write_text(
        "import nirkit\n@nirkit.function_pass('faulty', '')\n"
        f"def run(function, context):\n    {body}\n"
    )
    assert nir_opt.main("-load faulty.py -pass faulty in.nir".split()) == 1
    assert message in capsys.readouterr().err


def test_a_plugin_may_share_the_name_of_a_built_in_pass(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import nirkit\n@nirkit.function_pass('dce', '')\n"
        "def run(function, context):\n    function.name += '_mine'\n    return True\n"
    )
    command = "nir-opt -load mine.py -pass dce -O -print-after dce".split()
    done = subprocess.run(command, input=SQUARE, text=True, cwd=tmp_path, capture_output=True)
    assert "impl main_mine {" in done.stdout  # once only, as -O runs the built-in pass
    assert re.findall(r"IR after (\S+)", done.stderr) == ["plugin:dce"]


def test_an_installed_plugin_needs_no_flag(tmp_path):
    record = tmp_path / "extra-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: extra\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[nirkit.plugins]\nextra = extra\n")
    (tmp_path / "extra.py").write_text(
        "import nirkit\n"
        "@nirkit.function_pass('shout', 'Name functions in capitals.')\n"
        "def shout(function, context):\n"
        "    function.name = function.name.upper()\n"
        "    return True\n"
        "nirkit.register_target('name', [], lambda shader: shader.functions[0].name)\n"
        "nirkit.define_option('be_loud', 'An option.')\n"
    )
    command = [Path(sys.executable).with_name("nirc"), "-pass", "shout", "-target", "name"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output(command, input=SQUARE, text=True, env=environment) == "MAIN"
    for flag, expected in (("-option=be_loud", "impl main"), ("-list-options", "be_loud")):
        lower = ["nir-lower", flag]
        assert expected in subprocess.check_output(lower, input=SQUARE, text=True, env=environment)

    cached = [*command, "-cache", tmp_path / "cache"]
    assert subprocess.check_output(cached, input=SQUARE, text=True, env=environment) == "MAIN"
    plugin = tmp_path / "extra.py"
    plugin.write_text(plugin.read_text().replace("upper", "capitalize"))
    assert subprocess.check_output(cached, input=SQUARE, text=True, env=environment) == "Main"


def test_load_takes_any_buffer_and_a_mapping_of_defines():
    source = b"#version 450\nlayout(location = 0) out float o;\nvoid main() { o = K + 1.0; }\n"
    shader = nirkit.load(bytearray(source), stage="frag", defines={"K": 2.5})
    assert nirkit.interpret(shader, size=(1, 1))["outputs"] == {"o": [3.5]}
