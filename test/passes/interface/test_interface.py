"""The interface passes on real modules: results, errors, and clones that must not change."""

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from support.execute import results
from support.toolchain import compile_glsl, validate

SOURCE = """#version 450
layout(local_size_x_id = 3) in;
layout(constant_id = 0) const int TAPS = 1;
layout(constant_id = 1) const bool INVERT = false;
layout(constant_id = 2) const float SCALE = 1.0;
layout(binding = 0) buffer Data { int secret; } data;
layout(binding = 1) uniform sampler2D unused;
struct Window { int taps[TAPS + 1]; };
int last(Window w) { return w.taps[TAPS]; }
void main() {
    Window w;
    for (int t = 0; t <= TAPS; t++) w.taps[t] = t * 10;
    int r = int(float(last(w)) * SCALE) + int(gl_WorkGroupSize.x);
    data.secret = INVERT ? -r : r;
}"""


@pytest.fixture(scope="module")
def shader():
    return import_spirv(compile_glsl(SOURCE, "comp"))


def changed(shader, passes, values=None):
    twin, context = clone_shader(shader), Context()
    context.spec_values = values or {}
    run_passes(twin, passes, context)
    validate_shader(twin)
    return twin


@pytest.mark.parametrize(
    ("values", "expected"),
    [({0: "4"}, 41), ({1: "true"}, -11), ({0: "0x2", 1: "1", 2: "1.5", 3: "2"}, -32)],
)
def test_specialized_results(shader, values, expected):
    fixed = changed(shader, ["specialize"], values)
    assert results(fixed)["data"] == {"secret": expected}
    assert {symbol.spec_id for symbol in fixed.symbols}.isdisjoint(values)
    validate(emit_spirv(fixed))


def test_expressions_fold(shader):
    fixed = changed(shader, ["specialize"], {0: "4", 1: "0", 2: "1", 3: "8"})
    assert "int[5] taps" in print_shader(fixed)
    assert "load_symbol" not in print_shader(fixed)
    assert [each.name for symbol in fixed.symbols for each in symbol.decorations] == ["BuiltIn"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({9: "1"}, "no specialisation constant 9"),
        ({0: "1.5"}, "expected an integer"),
        ({0: "99999999999"}, "does not fit"),
        ({1: "yes"}, "expected a number"),
        ({0: "-3"}, "a length of -2"),
    ],
)
def test_bad_values(shader, values, message):
    with pytest.raises(NirError, match=message):
        changed(shader, ["specialize"], values)


def test_stripped_and_pruned_module(shader):
    small = changed(shader, ["prune-interface", "strip"])
    binary = emit_spirv(small)
    validate(binary)
    assert not any(word in binary for word in (b"secret", b"Window", b"TAPS", b"last"))
    assert [variable.binding for variable in small.variables] == [0]
    text = print_shader(small)
    assert print_shader(parse_shader(text)) == text
    assert [list(block.values()) for block in results(small).values()] == [[11]]


def test_a_clone_is_not_affected(shader):
    text = print_shader(shader)
    changed(shader, ["specialize", "strip"], {0: "2"})
    assert print_shader(shader) == text


@pytest.mark.parametrize(("qualifier", "inputs"), [("sample", 1), ("centroid", 0)])
def test_an_unused_block_stays_if_a_member_asks_for_sample_shading(qualifier, inputs):
    source = f"#version 450\nlayout(location = 0) in B {{ {qualifier} vec4 v; }}; void main() {{}}"
    pruned = changed(import_spirv(compile_glsl(source, "frag")), ["prune-interface"])
    assert len(pruned.variables) == inputs
