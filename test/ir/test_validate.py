"""Each fault that the validator finds, with its message."""

import re

import pytest

from nirkit.ir.core.instructions import Alu
from nirkit.ir.edit.builder import at_start
from nirkit.ir.edit.dominance import require_dominance
from nirkit.ir.errors import NirError
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.validate import validate_shader
from support.snippets import instructions, shader_text

IF = "%c = flt %a.x, %b.x; if %c {; block t:; %x = fneg %a; } else {; block e:; }"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{IF}; %y = fneg %x", "%x is not defined on every path"),
        (f"{IF}; %p = phi t: %x", "one source from each of its block's 2 predecessors"),
        (f"{IF}; %p = phi t: %x, e: %x", "%x is not defined on every path"),
        (f"{IF}; 32x4 %p = phi t: %x, e: %i", "must be 32x4, but is 32"),
        (f"{IF}; %p = phi t: %pa, e: %pb", "a deref cannot enter a phi"),
        ("break", "'break' outside a loop"),
        ("loop {; } continue {; continue; }", "'continue' in a continue body"),
        ("if %a {; }", "the condition of an if must be one boolean"),
        ("%x = fneg %i.y", "%i has 1 component, so it has no .y"),
        ("%x = fdot3 %a, %b", "must have 3 components, but has 4"),
        ("%h = f2f16 %a; %x = fadd %a, %h", "source 2 of fadd must have 32 bits, but has 16"),
        ("%c = flt %a, %b; %x = fneg %c", "fneg does not work on 1 bits"),
        ("%x = iadd %pa, %i", "a deref cannot be a source of iadd"),
        ("@store_deref (%pa, %b)", "shader_in memory cannot be written"),
        ("%o = deref_var &out; @store_deref (%o, %i)", "a value of vec4 must be 32x4, but is 32"),
        ("%o = deref_var &out; @copy_deref (%o, %pi)", "cannot copy int to vec4"),
        ("%e = deref_array &(*%pa)[%a]", "an index must be one integer"),
        ("call main", "shaders cannot recurse"),
    ],
)
def test_ill_formed_text(body, message):
    text = shader_text(f"{body}; %result = mov %a".replace(";", "\n"))
    if body == "break":
        text = "impl main {\nbreak\n}"
    with pytest.raises(NirError, match=re.escape(message)) as caught:
        parse_shader(text, "x.nir")
    assert caught.value.line > 0


def swap_order(function, first, second):
    second.detach()
    first.block.insert(second, first)


def lose_a_use(function, first, second):
    first.first_use = None


def remove_a_used_value(function, first, second):
    first.remove()


def leave_analyses_stale(function, first, second):
    require_dominance(function)
    at_start(function.body.first).begin_loop()


def undeclare(function, first, second):
    function.shader.variables.pop()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (swap_order, "%x is used before it is defined"),
        (lose_a_use, "use lists of 'main' do not match"),
        (remove_a_used_value, "%x is not defined in 'main'"),
        (leave_analyses_stale, "analyses of 'main' are stale"),
        (undeclare, "'out' is not declared here"),
    ],
)
def test_damage_by_a_pass(damage, message):
    shader = parse_shader(shader_text("%x = fneg %a\n%result = fsin %x"))
    damage(shader.functions[0], *instructions(shader, Alu))
    with pytest.raises(NirError, match=message):
        validate_shader(shader)
