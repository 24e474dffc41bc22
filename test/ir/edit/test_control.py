"""The edits keep phis naming the right blocks, whichever side of a split moves."""

import pytest

from nirkit.ir.core.graph import Body
from nirkit.ir.edit.builder import Builder
from nirkit.ir.edit.control import (
    clear_from,
    constructs,
    loops_within,
    nesting_depth,
    nesting_height,
    remove_construct,
    splice,
)
from nirkit.ir.validate import validate_shader
from support.execute import assert_same_results
from support.outline import outline, shader_with

LOOP = """loop {; %i = phi top: %0, next: %j; %go = ult %i, %3;
if %go {; block stay:; } else {; break; };
block next:; %a = imul %i, %x; %b = ixor %a, %y; @store_deref (%out, %b); %j = iadd %i, %1; }"""


def looping():
    shader = shader_with(LOOP)
    shader.functions[0].invalidate()
    [loop] = loops_within(shader.functions[0].body)
    return shader, loop


def an_if(loop, jump=""):
    body = Body()
    builder = Builder(body.first)
    builder.leave(builder.begin_if(constructs(loop.body)[0].condition.value))
    if jump:
        builder.jump(jump)
    return body


@pytest.mark.parametrize("position", range(5))
def test_splicing_at_each_place_in_a_block(position):
    shader, loop = looping()
    cursor = [*loop.body.last.instructions(), None][position]
    end = splice(an_if(loop), loop.body.last, cursor)
    assert end is loop.body.last and end.first is cursor
    validate_shader(shader)
    assert_same_results(looping()[0], shader)
    shader.functions[0].invalidate()
    remove_construct(end.prev)
    validate_shader(shader)
    assert outline(shader) == outline(looping()[0])


def test_what_follows_a_spliced_jump_goes():
    shader, loop = looping()
    splice(an_if(loop, "return"), loop.body.last, loop.body.last.first.next)
    validate_shader(shader)
    assert outline(shader) == "loop(phi ult if(|break) imul if(|) return)"


def test_a_cleared_block_still_feeds_its_phis():
    shader, loop = looping()
    clear_from(loop.body.last)
    validate_shader(shader)
    assert outline(shader) == "loop(phi ult if(|break))"


def test_keeping_an_arm_that_jumps():
    shader, loop = looping()
    [test] = constructs(loop.body)
    assert (nesting_depth(test.else_body), nesting_height(shader.functions[0].body)) == (2, 2)
    remove_construct(test, test.else_body)
    validate_shader(shader)
    assert outline(shader) == "loop(phi ult break)"


def test_a_block_that_jumps_outlives_a_merge():
    """Or each edit before one of a loop's many breaks would search the phis after it."""
    shader = shader_with("loop {; %a = iadd %x, %y; %b = imul %a, %a; if %p {; }; break; }")
    [loop] = loops_within(shader.functions[0].body)
    jumping = loop.body.last
    assert remove_construct(constructs(loop.body)[0]) is jumping
    assert outline(shader) == "loop(iadd imul break)"
