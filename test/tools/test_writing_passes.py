"""The parts of the public API that a driver's pass needs."""

import pytest

import nirkit
from support.execute import assert_same_results

SHADER = """decl_var shader_in flat ivec2 a location=0
decl_var shader_out int o location=0
decl_var uniform sampler2D image binding=0
decl_var shader_out vec4[2] colours location=1
impl main {
    block top:
    %in = deref_var &a
    %a = @load_deref (%in)
    %product = imul.nsw %a.x, %a.x !relaxed !at:"x.frag":3:1
    %f = i2f32 %a
    %slope = @ddx (%f)
    %out = deref_var &o
    %zero = load_const (0)
    %one = load_const (1)
    %five = load_const (5)
    %less = ilt %a.x, %a.y
    if %less {
        @store_deref (%out, %product)
        %c = deref_var &colours
        %c0 = deref_array &(*%c)[0]
        %wide = mov %slope.xyxy
        @store_deref (%c0, %wide)
    }
    block before:
    loop {
        %i = phi before: %zero, next: %j
        %done = ige %i, %five
        if %done {
            break
        }
        block next:
        %j = iadd %i, %one
    }
}
"""


def parsed():
    shader = nirkit.parse(SHADER)
    function = shader.functions[0]
    return shader, function, {instr.name: instr for instr in function.instructions()}


def test_a_pass_that_moves_keeps_the_flags():
    shader, function, values = parsed()
    for instr in reversed(function.instructions()):
        uses = instr.uses()
        if nirkit.can_move(instr) and len(uses) == 1 and uses[0].block is not instr.block:
            nirkit.at_start(uses[0].block).move(instr)
    arm = function.body.first.next.then_body.first
    assert values["product"].block is arm
    assert values["slope"].block is function.body.first, "a derivative needs its neighbours"
    line = next(each for each in nirkit.to_text(shader).splitlines() if "imul" in each)
    assert all(word in line for word in ("imul.nsw", "!relaxed", '!at:"x.frag":3:1'))
    assert_same_results(SHADER, shader)
    assert not nirkit.can_speculate(values["product"]) and nirkit.can_speculate(values["less"])


def test_moving_an_instruction_to_where_it_is():
    shader, _, values = parsed()
    text = nirkit.to_text(shader)
    nirkit.before(values["f"]).move(values["f"])
    assert nirkit.to_text(shader) == text


def test_dominance_loops_and_divergence():
    _, function, values = parsed()
    facts = nirkit.Analysis(function)
    top, branch = function.body.first, function.body.first.next
    arm = branch.then_body.first
    assert facts.dominates(top, arm) and not facts.dominates(arm, branch.after)
    assert facts.immediate_dominator(branch.after) is top
    assert facts.common_dominator(arm, values["j"].block) is top
    assert facts.loops == [facts.loop_of(values["j"].block)] and facts.loop_of(arm) is None
    assert facts.trip_count(facts.loops[0]) == 5
    assert facts.is_divergent(branch.condition) and not facts.is_divergent(values["j"])


def test_types_and_modes():
    shader, _, values = parsed()
    found = [(nirkit.mode_of(each), nirkit.kind_of(each.type)) for each in shader.variables]
    assert found == [
        ("shader_in", "int"),
        ("shader_out", "int"),
        ("uniform", "image"),
        ("shader_out", "array"),
    ]
    colours = values["c"].type
    assert (colours.length, colours.child(0).name, colours.child(0).components) == (2, "vec4", 4)


def test_a_built_texture_operation_samples():
    shader, _, values = parsed()
    build = nirkit.before(values["wide"])
    image = build.deref_var(shader.variables[2])
    roles = {"texture_deref": image, "sampler_deref": image, "coord": values["f"]}
    values["wide"].replace_with(build.tex("txl", roles | {"lod": build.real(0.0)}))
    by_hand = "(float32)txl %t (texture_deref), %t (sampler_deref), %f (coord), %zero (lod)"
    text = SHADER.replace("%wide = mov %slope.xyxy", f"%t = deref_var &image\n%wide = {by_hand}")
    assert_same_results(text, shader)


def test_indices_have_types():
    shader = nirkit.parse("""impl main {
        %0 = load_const (0)
        32 %1 = @load_shared (%0) (base=0x10, access=coherent, align_mul=4, align_offset=0)
        @barrier (execution_scope=WORKGROUP, mem_semantics=ACQ|REL, mem_modes=shared)
    }""")
    _, load, barrier = shader.functions[0].instructions()
    assert [nirkit.get_index(load, key) for key in ("base", "align_mul")] == [16, 4]
    assert nirkit.get_index(load, "access") == {"coherent"}
    assert nirkit.get_index(barrier, "mem_semantics") == {"ACQ", "REL"}
    nirkit.set_index(load, "base", 32)
    nirkit.set_index(load, "access", {"volatile"})
    nirkit.set_index(barrier, "mem_semantics", {"REL"})
    text = nirkit.to_text(shader)
    assert all(word in text for word in ("base=32", "access=volatile", "mem_semantics=REL,"))
    with pytest.raises(nirkit.NirError, match="did you mean 'base'"):
        nirkit.get_index(load, "bass")
    with pytest.raises(nirkit.NirError, match="base takes a number"):
        nirkit.set_index(load, "base", "far")
