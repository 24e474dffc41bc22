import pytest

from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.passes.reduce.search import Reducer
from support.outline import outline, shader_with
from support.random_control_flow import random_control_flow


def reduced(shader, is_interesting, width=1):
    tried = []

    def first_interesting(texts):
        for text in texts:
            parse_shader(text)
        tried.extend(texts)
        return next((i for i, text in enumerate(texts) if is_interesting(text)), -1)

    reducer = Reducer(shader, first_interesting, lambda best, step: None, width)
    reducer.run()
    assert is_interesting(reducer.best.text)
    assert width > 1 or len(set(tried)) == len(tried) == reducer.tries
    return reducer


@pytest.mark.parametrize(("seed", "width"), [(1, 1), (2, 1), (2, 3)])
def test_a_large_shader_shrinks_to_the_instruction_that_matters(seed, width):
    shader = random_control_flow(seed)
    size = sum(len(function.instructions()) for function in shader.functions)
    assert size > 100
    reducer = reduced(shader, lambda text: "imul" in text, width)
    assert reducer.best.instructions <= 5
    assert reducer.tries < size / 3 * width
    assert len(reducer.best.shader.functions) == 1 and "loop" not in reducer.best.text
    assert "function_temp" not in reducer.best.text


def test_control_flow_that_matters_stays():
    shaders = map(random_control_flow, range(9))
    shader = next(each for each in shaders if "loop" in print_shader(each))
    best = reduced(shader, lambda text: "loop" in text).best
    assert best.text.count("loop") == 1
    assert best.instructions <= 3


def test_a_switch_loses_the_cases_that_do_not_matter():
    cases = [
        f"case {n}:; %r{n} = {op} %x, %y; @store_deref (%out, %r{n}); {end}"
        for n, (op, end) in enumerate([("iadd", ""), ("ixor", "break switch;"), ("imul", "")])
    ]
    body = f"switch %x {{; {''.join(cases)} }}"
    assert (
        outline(reduced(shader_with(body), lambda text: "ixor" in text).best.shader).count("|") == 0
    )
    best = reduced(shader_with(body), lambda text: "ixor" in text and "case 1" in text).best
    assert best.text.count("case") == 1 and "iadd" not in best.text and "imul" not in best.text


def test_dead_code_that_matters_stays():
    shader = shader_with("%dead = ixor %x, %y; %other = imul %x, %y")
    best = reduced(shader, lambda text: "ixor" in text).best
    assert outline(best.shader) == ""
    assert best.instructions == 2


def test_lanes_go():
    shader = shader_with(
        "%w = imul %v, %v.wzyx; %wide = deref_var &wide; @store_deref (%wide, %w)",
        "decl_var shader_out uvec4 wide location=1",
    )
    assert "wrmask=w," in reduced(shader, lambda text: "imul" in text).best.text
    shader = shader_with("%w = imul %v, %v.wzyx; %s = ixor %w.x, %w.y; @store_deref (%out, %s)")
    best = reduced(shader, lambda text: "imul" in text and "ixor" in text).best
    assert "32x4" not in next(line for line in best.text.splitlines() if "imul" in line)
