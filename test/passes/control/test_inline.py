import pytest

from nirkit.ir.core.flags import EXACT, RELAXED
from nirkit.ir.core.instructions import Alu
from nirkit.ir.edit.control import nesting_height
from nirkit.ir.errors import NirError
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.execute import assert_pass_keeps_results
from support.outline import outline, outline_after, shader_with

CALL = "call f %out, %x, %p, %q;"
WRITE = "@store_deref (%to, %n);"
TYPED = "n (uint), 1 a (bool), 1 b (bool)"
THRICE = """loop {; %i = phi top: %0, next: %j; %go = ult %i, %3;
if %go {; } else {; break; }; BODY } continue {; block next:; CONTINUE %j = iadd %i, %1; }"""


def callee(body, hint="", name="f"):
    return f"""decl_function {name} (32 to (shader_out uint), 32 n, 1 a, 1 b) {hint}
    impl {name} {{; %pointer = @load_param (param_idx=0); %n = @load_param (param_idx=1);
    %a = @load_param (param_idx=2); %b = @load_param (param_idx=3);
    %to = deref_cast (uint *)%pointer (shader_out uint); {body}; }}
    """.replace(";", "\n")


def thrice(body="", continuing=""):
    return THRICE.replace("BODY", body).replace("CONTINUE", continuing)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (WRITE + "return", "store"),
        (f"if %a {{; return; }}; {WRITE}", "if(|store)"),
        (f"if %a {{; if %b {{; return; }}; }}; {WRITE}", "if(if(|) phi|) phi if(|store)"),
        (
            f"loop {{; if %a {{; return; }}; break; }}; {WRITE}",
            "loop(if(break|) break) phi if(|store)",
        ),
    ],
)
def test_returns(body, expected):
    assert outline_after("inline,remove-phis,dce", CALL, callee(body)) == expected


def test_a_return_leaves_both_of_its_loops_and_not_the_callers():
    body = f"""%old = @load_deref (%to); %more = iadd %old, %n; @store_deref (%to, %more);
    %early = ult %old, %more;
    loop {{; loop {{; if %early {{; return; }}; break; }}; {WRITE} break; }}"""
    found = outline_after("inline,dead-cf,dce", thrice(CALL), callee(body))
    assert found.count("loop") == 1


def test_an_initialiser_applies_at_each_call():
    body = """decl_var uint total = { 5 }; %t = deref_var &total; %old = @load_deref (%t);
    %new = iadd %old, %n; @store_deref (%t, %new); @store_deref (%to, %new)"""
    assert "copy" in outline_after("inline", thrice(CALL), callee(body))
    assert "copy" not in outline_after("inline", CALL + CALL, callee(body))


def test_dont_inline():
    function = callee(WRITE, "[DontInline]")
    assert outline_after("inline", CALL, function) == "call"
    assert outline_after("inline", CALL, function, ["inline_all"]) == "store"


def test_unused_functions_go():
    shader = shader_with(CALL, callee(WRITE) + callee(WRITE, name="unused"))
    assert [f.name for f in assert_pass_keeps_results(shader, "inline").functions] == ["main"]


def test_flags_are_carried():
    body = "%f = u2f32 %n; %g = fadd! %f, %f; %h = fmul %g, %g !relaxed; %k = f2u32 %h"
    shader = shader_with(CALL, callee(body))
    run_pass(shader, "inline", Context())
    flags = {
        i.op.name: i.flags.bits for i in shader.functions[0].instructions() if isinstance(i, Alu)
    }
    assert (flags["u2f32"], flags["fadd"], flags["fmul"]) == (0, EXACT, RELAXED)


def test_the_invocation_never_ends_within_a_continue_body():
    ending = callee("if %a {; @terminate; halt; }; " + WRITE)
    found = outline_after("inline,dce", thrice(continuing=CALL), ending)
    assert found == "loop(phi ult if(|break) if(terminate halt|) store iadd)"
    found = outline_after("inline,dce", thrice(continuing=CALL), callee(WRITE))
    assert found == "loop(phi ult if(|break)|store iadd)"


def test_calls_after_one_that_never_returns_go():
    found = outline_after("inline", f"if %p {{; {CALL} {CALL} }}", callee("@terminate; halt"))
    assert found == "if(terminate halt|)"


def test_many_early_returns_stay_shallow():
    shader = shader_with(CALL, callee(f"if %a {{; return; }}; {WRITE}" * 1100))
    main = assert_pass_keeps_results(shader, "inline").functions[0]
    assert nesting_height(main.body) < 60


def call_tree(depth):
    functions = callee(WRITE, name=f"f{depth}")
    for level in range(depth):
        functions += callee(f"call f{level + 1} %to, %n, %a, %b;" * 2, name=f"f{level}")
    return shader_with("call f0 %out, %x, %p, %q", functions.replace("n, 1 a, 1 b", TYPED))


def test_a_tree_of_calls_is_inlined_whole_if_that_is_affordable():
    assert len(assert_pass_keeps_results(call_tree(5), "inline").functions) == 1


@pytest.mark.parametrize("passes", ["inline,dce", "inline,dce,inline,dce,inline,dce"])
def test_calls_stay_where_inlining_would_blow_up_however_often_it_runs(passes):
    shader = assert_pass_keeps_results(call_tree(10), passes)
    assert sum(len(function.instructions()) for function in shader.functions) < 150
    assert "call" in outline(shader)


def test_exponential_growth_that_a_target_needs_is_refused_before_it_starts():
    shader, context = call_tree(40), Context()
    context.options = {"inline_all"}
    with pytest.raises(NirError, match="limit of 2,000,000 instructions"):
        run_pass(shader, "inline", context)
    assert outline(shader) == "call"


def test_nesting_past_the_limit_is_refused():
    deep = callee("if %a {;" * 600 + WRITE + "};" * 600)
    shader = shader_with("if %p {;" * 600 + CALL + "};" * 600, deep)
    with pytest.raises(NirError, match="limit of 1,023 levels"):
        run_pass(shader, "inline", Context())


def test_lower_returns():
    body = "if %p {; return; }; @store_deref (%out, %x)"
    assert outline_after("lower-returns", body) == "if(|store)"


def test_a_continue_body_is_not_duplicated():
    loop = thrice("if %p {; continue; }; @store_deref (%out, %i);", "@barrier;")
    found = outline_after("lower-continue-constructs", loop)
    assert found == "loop(phi ult if(|break) if(|store) barrier iadd)"
