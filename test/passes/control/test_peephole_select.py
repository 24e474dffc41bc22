import pytest

from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.outline import outline_after, shader_with

TABLE = "decl_var uniform uint[4] table"
GENEROUS = ["prefer_select"]


def choice(arm, hint=""):
    return f"""if %p {hint} {{; block a:; {arm}; }} else {{; block b:; }};
    %r = phi a: %k, b: %y; @store_deref (%out, %r)"""


def test_a_select_is_made_only_when_asked_for():
    arm = "%k = iadd %x, %y"
    flat, branching = "iadd bcsel store", "if(iadd|) phi store"
    assert outline_after("peephole-select", choice(arm)) == branching
    assert outline_after("peephole-select", choice(arm, "[Flatten]")) == flat
    assert outline_after("peephole-select", choice(arm), options=GENEROUS) == flat
    hinted = choice(arm, "[DontFlatten]")
    assert outline_after("peephole-select", hinted, options=GENEROUS) == branching


@pytest.mark.parametrize(
    ("sources", "op"),
    [("a: %k, b: %p", "iand"), ("a: %k, b: %false", "iand"), ("a: %true, b: %q", "ior")],
)
def test_short_circuits_in_a_loop_become_logic(sources, op):
    body = f"""if %p {{; block a:; %k = ult %x, %3; }} else {{; block b:; }};
    %r = phi {sources}; %n = b2i32 %r; @store_deref (%out, %n)"""
    assert "phi" in outline_after("peephole-select", body)
    looped = outline_after("peephole-select", f"loop {{; {body}; break; }}")
    assert looped == f"loop(ult {op} b2i32 store break)"


@pytest.mark.parametrize(
    ("test", "expected"), [("flt %a, %b", "fmin"), ("flt! %a, %b", "phi"), ("flt %a, %c", "phi")]
)
def test_a_minimum_costs_no_more_without_its_branch(test, expected):
    body = f"""%a = u2f32 %x; %b = u2f32 %y; %c = u2f32 %3; %t = {test};
    if %t {{; block a:; }} else {{; block b:; }}; %r = phi a: %a, b: %b;
    %n = fadd %r, %r; @store_deref (%out, %n)"""
    assert expected in outline_after("peephole-select,algebraic", body)


@pytest.mark.parametrize(
    ("arm", "flattened"),
    [
        ("%k = udiv %x, %3", True),
        ("%k = udiv %x, %y", False),
        ("%t = deref_var &table; %e = deref_array &(*%t)[2]; %k = @load_deref (%e)", True),
        (
            "%i = iand %x, %3; %t = deref_var &table; %e = deref_array &(*%t)[%i];"
            "%k = @load_deref (%e)",
            False,
        ),
        ("%d = @ddx (%uv); %k = f2u32 %d.x", False),
        ("%k = iadd %x, %y; @store_deref (%out, %k)", False),
    ],
)
def test_only_what_is_harmless_is_speculated(arm, flattened):
    found = outline_after("peephole-select", choice(arm, "[Flatten]"), TABLE)
    assert ("if(" not in found) == flattened


@pytest.mark.parametrize("type", ["Tile", "uint"])
@pytest.mark.parametrize(
    "value", ["%k = @load_deref (%t)", "32 %k = opaque pure OpCopyObject (uint %x) -> TYPE"]
)
def test_a_value_of_an_opaque_type_enters_no_select(type, value):
    body = f"""%t = deref_var &tile; {value.replace("TYPE", type)}; 32 %u = undefined;
    if %q {{; block a:; }} else {{; block b:; }}; %m = phi a: %k, b: %u;
    if %p [Flatten] {{; block c:; }} else {{; block d:; }}; %r = phi c: %m, d: %u;
    @store_deref (%t, %r)"""
    shader = shader_with(body, f"decl_type Tile = OpTypeCooperativeMatrixKHR\ndecl_var {type} tile")
    assert run_pass(shader, "peephole-select", Context()) == (type == "uint")
