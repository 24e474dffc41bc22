"""What the passes make of a switch."""

import pytest

from nirkit.backend.vec4 import compile_shader
from nirkit.ir.edit.control import nesting_height
from nirkit.ir.errors import NirError
from nirkit.ir.text.parser import parse_shader
from support.execute import assert_pass_keeps_results
from support.outline import outline_after, shader_with

X, Y = "@store_deref (%out, %x);", "@store_deref (%out, %y);"
OUT = "break switch;"
ON = "%s = iand %x, %3; switch %s {;"
RESULT = "@store_deref (%out, %r);"
COUNTED = (
    "loop [Unroll] {; %i = phi top: %0, next: %j; %go = ult %i, %2; if %go {; } else {; break; };"
)
COUNTED += "INSIDE } continue {; block next:; %j = iadd %i, %1; };"

DEAD_CF = {
    "constant": (f"switch %1 {{; case 0:; {X} {X} {OUT} case 1:; {Y} {OUT} default:; }}", "store"),
    "constant that falls through": (
        f"switch %1 {{; case 0:; {X} case 1:; {Y} default:; {X} {OUT} case 2:; {Y} }}",
        "store store",
    ),
    "constant that no case lists": (f"switch %3 {{; case 0:; {X} {OUT} case 1:; {Y} }}", ""),
    "one trip": (f"switch %0 {{; default:; if %p {{; {OUT} }}; {X} }}", "if(|store)"),
    "unknown": (f"{ON} case 0:; {X} {OUT} default:; {Y} }}", "iand switch(store break|store)"),
    "empty cases": (
        f"{ON} case 0:; case 1:; {X} {OUT} case 2:; {OUT} default:; }}",
        "iand switch(store break|break)",
    ),
    "empty cases that give different values": (
        f"{ON} case 0:; block a:; {OUT} case 1:; block b:; {OUT} default:; block c:; }};"
        f"%r = phi a: %y, b: %x, c: %y; {RESULT}",
        "iand switch(break|break) phi store",
    ),
    "an empty case that is fallen into": (
        f"{ON} case 0:; {X} case 1:; {OUT} default:; {Y} }}",
        "iand switch(store|break|store)",
    ),
    "unreachable default": (
        f"{ON} case 0, 1, 2, 3:; {X} {OUT} default:; unreachable; }}",
        "iand store",
    ),
    "idle": (f"{ON} case 0:; %n = ineg %x; if %p {{; {OUT} }}; default:; }}", "iand"),
    "early break": (
        f"{ON} case 0:; if %p {{; {OUT} }}; {X} {OUT} default:; {Y} }}",
        "iand switch(if(|store) break|store)",
    ),
    "early break that would need a flag": (
        f"{ON} case 0:; if %p {{; if %q {{; {OUT} }}; }}; {X} {OUT} default:; {Y} }}",
        "iand switch(if(if(break|)|) store break|store)",
    ),
}


@pytest.mark.parametrize("case", DEAD_CF)
def test_dead_cf(case):
    body, wanted = DEAD_CF[case]
    assert outline_after("dead-cf", body) == wanted


LOWERED = {
    "else if": (
        f"{ON} default:; {Y} {OUT} case 0:; {X} {OUT} case 1, 2:; {X} {X} }}",
        "iand ieq if(store|ieq ieq ior if(store store|store))",
    ),
    "a default in the middle of a chain": (
        f"{ON} case 0:; {X} default:; {Y} case 1:; {X} }}",
        "iand ieq if(store|) ieq inot if(store|) store",
    ),
    "jumps to the loop stay": (
        f"loop {{; {ON} case 0:; break loop; default:; {X} }}; {Y} break; }}",
        "loop(iand ieq if(break|) store store break)",
    ),
}


@pytest.mark.parametrize("case", LOWERED)
def test_lower_switch(case):
    body, wanted = LOWERED[case]
    assert outline_after("lower-switch,dce", body) == wanted


def test_the_rest_of_a_function_moves_into_the_one_case_that_does_not_return():
    body = f"{ON} default:; {OUT} case 0:; {X} return; }}; {Y}"
    assert outline_after("lower-returns", body) == "iand switch(store break|store)"


def test_a_derivative_does_not_move_into_a_case():
    body = f"{ON} default:; {OUT} case 4:; {X} return; }}; %d = @ddx (%uv); {Y}"
    assert outline_after("lower-returns", body) == "iand switch(store break|) phi if(|ddx store)"


def test_variables_become_phis_at_the_merge_and_where_a_case_is_fallen_into():
    body = (
        f"decl_var uint t; %t = deref_var &t; @store_deref (%t, %0); {ON} case 0:;"
        "@store_deref (%t, %y); case 1:; %old = @load_deref (%t); %new = iadd %old, %1;"
        f"@store_deref (%t, %new); {OUT} default:; }}; %r = @load_deref (%t); {RESULT}"
    )
    assert outline_after("lower-vars-to-ssa", body) == "iand switch(|phi iadd break|) phi store"


@pytest.mark.parametrize(
    ("end", "wanted"),
    [(OUT, "store break|iadd store"), ("", "store|load iadd store")],
    ids=["apart", "fallen into"],
)
def test_a_case_sees_only_the_writes_that_can_reach_it(end, wanted):
    body = f"{ON} case 0:; {X} {end} default:; %o = @load_deref (%out); %r = iadd %o, %y;"
    body += f"{RESULT} }}; %after = @load_deref (%out); %n = ineg %after; @store_deref (%out, %n)"
    assert outline_after("copy-prop-vars", body) == f"iand switch({wanted}) load ineg store"


def test_a_loop_that_holds_a_switch_unrolls():
    inside = f"switch %i {{; case 0:; {X} continue; default:; {Y} }}; {Y}"
    passes = "loop-unroll,constant-folding,dead-cf,remove-phis,dead-cf,dce"
    assert outline_after(passes, COUNTED.replace("INSIDE", inside)) == "store store store"


def test_a_long_switch_is_lowered_without_deep_nesting():
    cases = "".join(
        f"case {n}:; %k{n} = load_const ({n * 7}); @store_deref (%out, %k{n}); {OUT}"
        for n in range(150)
    )
    body = f"%mask = load_const (255); %s = iand %x, %mask; switch %s {{; {cases} }}"
    lowered = assert_pass_keeps_results(shader_with(body), "lower-switch")
    assert 1 < nesting_height(lowered.functions[0].body) <= 50


def test_vec4_names_the_option_that_removes_a_switch():
    shader = parse_shader("impl main {\n%s = undefined\nswitch %s {\n}\n}")
    with pytest.raises(NirError, match="has no switch; it needs the option lower_switch"):
        compile_shader(shader)
