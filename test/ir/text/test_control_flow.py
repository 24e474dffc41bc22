"""Switches, named jumps and results as text."""

import re
from pathlib import Path

import pytest

from nirkit.ir.edit.control import constructs
from nirkit.ir.errors import NirError
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.validate import validate_shader
from support.execute import results

FROZEN = Path(__file__).parents[2] / "frozen" / "nir"
MODULE = """decl_function half (32) -> uint
impl half {{
    %x = @load_param (param_idx=0)
    {returning}
}}
impl main {{
    %n = load_const (1)
    8 %byte = load_const (1)
    %c = load_const (true)
    {body}
}}
"""


def parsed(body="", returning="return %x"):
    return parse_shader(MODULE.format(body=body.replace(";", "\n"), returning=returning), "x.nir")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("switch %c {; }", "the selector of a switch must be one integer"),
        ("switch {; }", "expected a selector"),
        ("switch %n {; %m = ineg %n; case 1:; }", "expected 'case 1:' or 'default:' first"),
        ("switch %n {; case 1:; case 2, 1:; }", "lists 1 twice"),
        ("switch %n {; default:; case 1, default:; }", "exactly one default"),
        ("switch %byte {; case 256:; }", "256 does not fit in 8 bits"),
        ("switch %n {; case 1.5:; }", "expected an integer or 'default'"),
        ("switch %n {; case 1: return; }", "has a line of its own"),
        ("switch %n {; case 1:; } else {; }", "a switch has no else"),
        ("switch %n {; case 1:; if %c {; case 2:; }; }", "must stand directly in a switch"),
        ("switch %n {; case 1:; break; }", "write 'break switch' or 'break loop'"),
        ("switch %n {; case 1:; break loop; }", "'break' outside a loop"),
        ("switch %n {; case 1:; loop {; break switch; }; }", "in a loop inside one"),
        ("switch %n {; case 1:; %m = ineg %n; case 2:; %k = ineg %m; }", "not defined on every"),
        ("return %n", "'return' takes no value in 'main'"),
        ("16 %r = call half %n", "the result of this call must be 32, but is 16"),
    ],
)
def test_ill_formed(body, message):
    with pytest.raises(NirError, match=re.escape(message)) as caught:
        parsed(body)
    assert caught.value.line >= 10


@pytest.mark.parametrize(
    ("returning", "message"),
    [("return", "must return a uint"), ("%v = mov %x.xx\nreturn %v", "the result must be 32,")],
)
def test_a_return_must_give_the_result(returning, message):
    with pytest.raises(NirError, match=message):
        parsed(returning=returning)


def test_a_jump_cannot_name_a_switch_further_out():
    shader = parsed("switch %n {; default:; switch %n {; default:; break switch; }; }")
    [outer] = constructs(shader.functions[1].body)
    [inner] = constructs(outer.cases[0])
    inner.cases[0].last.jump.target = outer
    with pytest.raises(NirError, match="'break'"):
        validate_shader(shader)


def test_the_frozen_sample_of_version_2_runs():
    text = (FROZEN / "v2-control-flow.nir").read_text()
    found = results(text, {"given": [0, 1, 2, 3, 4, 0xFFFFFFFF]}, size=(6, 1))
    assert found["result"] == [110, 10, 10, 1003, 7, 7]
