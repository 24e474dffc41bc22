import pytest

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.instructions import Alu
from nirkit.passes.analysis.loops import function_loops, may_be_counted
from support.execute import assert_pass_keeps_results
from support.outline import outline_after, shader_with
from support.snippets import from_glsl

PASSES = "loop-unroll,constant-folding,dce"
LOCAL = "decl_var uint[16] cells = { }"
STEP = "%t = imul %sum, %y;"


def counted(trips, body=STEP, hint=""):
    bound = f"load_const ({trips})" if isinstance(trips, int) else trips
    return f"""%n = {bound}; loop {hint} {{; %i = phi top: %0, next: %j;
    %sum = phi top: %x, next: %t; %go = ult %i, %n; if %go {{; }} else {{; break; }}; {body}
    }} continue {{; block next:; %j = iadd %i, %1; }}; @store_deref (%out, %sum)"""


@pytest.mark.parametrize("trips", [0, 1, 3])
def test_a_tiny_loop(trips):
    assert outline_after(PASSES, counted(trips)) == "imul " * trips + "store"


def test_hints():
    assert "loop" in outline_after(PASSES, counted(100))
    assert outline_after(PASSES, counted(100, hint="[Unroll]")) == "imul " * 100 + "store"
    assert "loop" in outline_after(PASSES, counted(2, hint="[DontUnroll]"))


def test_a_marked_loop_that_is_too_large_keeps_its_hint():
    shader = assert_pass_keeps_results(shader_with(counted(600, hint="[Unroll]")), PASSES)
    assert [loop.hints for loop in function_loops(shader.functions[0])] == [["Unroll"]]
    for_vec4 = outline_after(PASSES, counted(600, hint="[Unroll]"), options=["prefer_unroll"])
    assert "loop" not in for_vec4


@pytest.mark.parametrize(("trips", "unrolled"), [(4, True), (5, False)])
def test_a_partial_count_limits_the_copies(trips, unrolled):
    found = outline_after(PASSES, counted(trips, hint="[Unroll, PartialCount=4]"))
    assert ("loop" not in found) == unrolled


def test_loops_share_one_budget_however_often_the_pass_runs():
    loop = "[[unroll]] for (uint k = 0u; k < 40u; k++) s = (s * s + k) ^ (s >> 3u);"
    source = f"""#version 450
    #extension GL_EXT_control_flow_attributes : require
    layout(binding = 0) buffer B {{ uint v; }};
    void main() {{ uint s = v; {loop * 6} v = s; }}"""
    passes = "lower-vars-to-ssa,copy-prop" + ",loop-unroll" * 3
    shader = assert_pass_keeps_results(from_glsl(source, "comp"), passes)
    assert 0 < len(function_loops(shader.functions[0])) < 6


def test_a_loop_with_an_unknown_bound_is_not_even_tried():
    known, unknown = (shader_with(counted(bound)).functions[0] for bound in (3, "mov %x"))
    assert may_be_counted(function_loops(known)[0])
    assert not may_be_counted(function_loops(unknown)[0])


def test_a_specialisation_constant_is_no_bound():
    loop = counted("load_symbol $N", hint="[Unroll]")
    assert "loop" in outline_after(PASSES, loop, "decl_symbol uint $N spec_id=0 = 2")


@pytest.mark.parametrize(("index", "unrolled"), [("%i", True), ("%sum", False)])
def test_a_loop_over_a_local_array(index, unrolled):
    body = f"""%k = iand {index}, %3; %c = deref_var &cells; %e = deref_array &(*%c)[%k];
    %old = @load_deref (%e); %t = iadd %old, %sum; @store_deref (%e, %t);"""
    assert ("loop" not in outline_after(PASSES, counted(16, body), LOCAL)) == unrolled


@pytest.mark.parametrize(
    ("source", "unrolled"),
    [("%w = @load_deref (%given)", True), ("%d = @ddx (%uv); %w = f2u32 %d", False)],
)
def test_what_may_be_copied_for_the_sake_of_an_array(source, unrolled):
    body = f"""{source}; %c = deref_var &cells; %e = deref_array &(*%c)[%i];
    %t = iadd %sum, %w.x; @store_deref (%e, %t); @store_deref (%out, %i);"""
    loop = counted(4, body).replace("(%out, %sum)", "(%out, %i)")
    assert ("loop" not in outline_after(PASSES, loop, LOCAL)) == unrolled


def test_loads_are_copied_only_when_asked_for():
    loop = counted(2, "%w = @load_deref (%given); %t = iadd %sum, %w.z;")
    assert "loop" in outline_after(PASSES, loop)
    assert "loop" not in outline_after(PASSES, loop, options=["prefer_unroll"])


def test_further_breaks_and_continues():
    body = f"{STEP} %stop = ult %t, %x; if %stop {{; break; }}; if %p {{; continue; }};"
    found = outline_after(PASSES + ",dead-cf", counted(2, body))
    assert found == "imul ult if(|imul ult if(|) phi) phi store"


def test_a_pointer_made_in_the_loop_is_used_after_it():
    body = """loop {; %i = phi top: %0, next: %j; %c = deref_var &cells;
    %e = deref_array &(*%c)[%i]; @store_deref (%e, %i); %stop = uge %i, %3; %end = ior %stop, %p;
    if %end {; break; }; block next:; %j = iadd %i, %1; };
    %r = @load_deref (%e); @store_deref (%out, %r)"""
    assert "loop" not in outline_after(PASSES, body, LOCAL)


def test_each_copy_keeps_its_flags():
    body = "%a = imul %sum, %1 !relaxed; %t = iadd %a, %y;"
    shader = assert_pass_keeps_results(shader_with(counted(3, body)), "loop-unroll")
    alus = [instr for instr in shader.functions[0].instructions() if isinstance(instr, Alu)]
    assert [alu.op.name for alu in alus if alu.flags.bits & RELAXED] == ["imul"] * 3
