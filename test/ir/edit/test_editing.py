"""The builder, cloning, dominance, and building and repairing SSA."""

import pytest

from nirkit.ir.core.constructs import successors
from nirkit.ir.core.graph import Phi
from nirkit.ir.core.instructions import Alu, Deref
from nirkit.ir.edit.builder import at_end
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.ir.edit.ssa import demote_phis, promote_variables, repair_ssa
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from support.execute import assert_pass_keeps_results, assert_same_results
from support.random_shader import random_shader
from support.snippets import instructions, shader_text

SEEDS = range(8)


def test_exact_mode():
    shader = parse_shader(shader_text("%result = fneg %a"))
    [value] = instructions(shader, Alu)
    builder = at_end(shader.functions[0].body.last)
    builder.set_exact(True)
    assert builder.alu("fmul", value, builder.real(2.0)).exact
    builder.set_exact(False)
    assert not builder.alu("fsin", value).exact
    validate_shader(shader)


def test_follow_takes_a_path_on_another_variable():
    body = """%t = deref_var &t
              %row = deref_array &(*%t)[%i]
              %cell = deref_array &(*%row)[1]
              %result = @load_deref (%cell)"""
    shader = parse_shader(shader_text(body, "decl_var mat4[2] t\ndecl_var mat2[5] u"))
    [cell] = [deref for deref in instructions(shader, Deref) if deref.name == "cell"]
    builder = at_end(cell.block)
    twin = builder.follow(builder.deref_var(shader.variables[-1]), cell.path()[1:])
    assert (twin.type.name, twin.index, twin.parent.srcs[1].value.name) == ("vec2", 1, "i")
    validate_shader(shader)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_clone_is_equal_and_separate(seed):
    shader = assert_pass_keeps_results(random_shader(seed), "lower-vars-to-ssa")
    twin = clone_shader(shader)
    validate_shader(twin)
    validate_shader(shader)
    assert print_shader(twin) == print_shader(shader)


@pytest.mark.parametrize("seed", SEEDS)
def test_dominance_agrees_with_its_definition(seed):
    for function in parse_shader(random_shader(seed)).functions:
        require_dominance(function)
        blocks = [block for block in function.blocks() if block.reachable]
        for barrier in blocks:
            reached, pending = set(), [blocks[0]]
            while pending:
                block = pending.pop()
                if block is not barrier and block not in reached:
                    reached.add(block)
                    pending += successors(block)
            assert all(dominates(barrier, block) == (block not in reached) for block in blocks)


@pytest.mark.parametrize("seed", SEEDS)
def test_phis_survive_demotion_and_promotion(seed):
    before = assert_pass_keeps_results(random_shader(seed), "lower-vars-to-ssa")
    shader = clone_shader(before)
    demoted = {
        function: [v for block in function.blocks() for v in demote_phis(function, block)]
        for function in shader.functions
    }
    assert not instructions(shader, Phi)
    validate_shader(shader)
    for function, variables in demoted.items():
        promote_variables(function, variables)
    validate_shader(shader)
    assert_same_results(before, shader, exact=True)


def test_repair_carries_a_value_and_rebuilds_a_deref():
    body = """%c = flt %a.x, %b.x
              if %c {
              }
              %p = deref_var &out
              %result = fsin %a
              @store_deref (%p, %result)"""
    shader = parse_shader(shader_text(body))
    function = shader.functions[0]
    assert not repair_ssa(function)
    for instr in function.instructions():
        if instr.name in ("p", "result"):
            instr.detach()
            function.body.first.next.then_body.first.insert(instr)
    assert repair_ssa(function)
    validate_shader(shader)
    assert len(instructions(shader, Phi)) == 1
