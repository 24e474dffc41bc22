import pytest

from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.outline import outline, outline_after, shader_with

X, Y = "@store_deref (%out, %x);", "@store_deref (%out, %y);"
COUNTED = "loop {; %i = phi top: %0, next: %j; %go = ult %i, %3;"
COUNTED += "if %go {; } else {; break; }; block next:; %j = iadd %i, %1; INSIDE };"

CASES = {
    "constant": (f"if %false {{; {X} {X} }} else {{; {Y} }}", "store"),
    "constant phi": (
        "if %true {; block a:; } else {; block b:; }; %r = phi a: %x, b: %y;"
        "@store_deref (%out, %r)",
        "store",
    ),
    "unknown": (f"if %p {{; {X} }}", "if(store|)"),
    "unreachable arm": (f"%t = uge %x, %0; if %t {{; {X} }} else {{; unreachable; }}", "store"),
    "code after jumps": (f"if %p {{; {X} return; }} else {{; return; }}; {Y}", "if(store|)"),
    "trailing return": (f"if %p {{; {X} return; }}", "if(store|)"),
    "early return": (f"if %p {{; return; }}; {X}", "if(return|) store"),
    "chain of idle ifs": (
        "if %p {; block a:; } else {; block b:; }; %r = phi a: %q, b: %p; if %r {; }",
        "",
    ),
    "idle loop": (COUNTED.replace("INSIDE", ""), ""),
    "loop with a used value": (
        COUNTED.replace("INSIDE", "") + "@store_deref (%out, %i)",
        "loop(phi ult if(|break) iadd) store",
    ),
    "trailing continue": (
        COUNTED.replace("INSIDE", X + "continue;"),
        "loop(phi ult if(|break) iadd store)",
    ),
    "one trip": (f"loop {{; if %p {{; break; }}; {X} break; }}", "if(|store)"),
    "one trip, nested break": (
        f"loop {{; if %p {{; if %q {{; break; }}; {X} }}; {Y} break; }}",
        "if(if(|store) phi|) phi if(|store)",
    ),
    "do while false": (
        f"loop {{; if %p {{; continue; }}; {X} }} continue {{;"
        f"if %q {{; {Y} }}; if %false {{; }} else {{; break; }}; }}",
        "if(|store) if(store|)",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_dead_cf(case):
    body, expected = CASES[case]
    assert outline_after("dead-cf,dce", body) == expected


@pytest.mark.parametrize(
    "body",
    [
        "loop {; }",
        "%f = deref_var &ready; loop {; %r = @load_deref (%f); %c = ine %r, %0;"
        "if %c {; break; }; }",
    ],
)
def test_a_loop_that_may_wait_stays(body):
    shader = shader_with(body, "decl_var shared uint ready")
    assert not run_pass(shader, "dead-cf", Context())
    assert outline(shader).startswith("loop(")


def test_an_undefined_condition_takes_the_way_out():
    shader = shader_with(f"1 %u = undefined; loop {{; {X} if %u {{; break; }}; }}")
    assert run_pass(shader, "dead-cf", Context())
    assert outline(shader) == "store"
