"""Each value pass where it fires and where it must not, with the results checked by execution."""

import pytest

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Phi
from nirkit.ir.core.instructions import Alu, Intrinsic, Tex
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.execute import assert_pass_keeps_results
from support.snippets import arithmetic, instructions, shader_text


def after(passes, body, declarations="", context=None):
    text = shader_text(body.replace(";", "\n"), declarations)
    return assert_pass_keeps_results(text, f"{passes},dce", context=context)


CHAINS = """%x = fsin %a; %x2 = fcos %x; %x3 = fexp2 %x2;
%y = fsin %a.LANES; %y2 = fcos %y; %y3 = fexp2 %y2; %result = fsub %x3, %y3"""

LANES_LEFT = {
    "cse commutes": ("cse", "%x = fmul %a, %b; %y = fmul %b, %a; %result = fadd %x, %y", 8),
    "cse keeps order": ("cse", "%x = fsub %a, %b; %y = fsub %b, %a; %result = fadd %x, %y", 12),
    "cse swizzles": ("cse", "%x = fmul %a, %b; %y = fmul %a, %b.yxzw; %result = fadd %x, %y", 12),
    "lanes shared": (
        "cse-lanes",
        "%x = fmul %a, %b; %y = fmul %a, %b.yxzw; %result = fadd %x, %y",
        10,
    ),
    "cse down two chains": ("cse", CHAINS.replace("LANES", "xyzw"), 16),
    "lanes down two chains": ("cse-lanes", CHAINS.replace("LANES", "yxzw"), 16),
    "lanes of a splat": ("cse-lanes", "%result = fsin %a.xxxx", 1),
    "lanes exact": ("cse-lanes", "%result = fadd! %a.xxxx, %b.xxxx", 4),
    "shrink": ("shrink-vectors", "%x = fmul %a, %b; %y = fsin %x; %result = mov %y.wyyw", 4),
    "shrink not a dot": (
        "shrink-vectors",
        "%x = fmul %a, %b; %y = fdot4 %x, %a; %result = mov %y.xxxx",
        5,
    ),
    "split times one": (
        "split-lanes,algebraic",
        "%one = load_const (1.0); %v = vec4 %b.x, %b.y, %b.z, %one; %result = fmul %a, %v",
        3,
    ),
    "split times two": (
        "split-lanes,algebraic",
        "%k = load_const (2.0, 3.0, 4.0, 5.0); %result = fmul %a, %k",
        4,
    ),
    "gather scalars": ("reassociate", "%x = fmul %a, %b.xxxx; %result = fdiv %x, %b.yyyy", 5),
    "gather divisors": ("reassociate", "%x = fdiv %b.xxxx, %a; %result = fdiv %x, %b.yyyy", 5),
    "gather constants": (
        "reassociate,constant-folding",
        "%k = load_const (3.0); %x = fsub %k, %a; %y = fsub %k, %x; %result = fadd %y, %k",
        4,
    ),
    "gather integers": (
        "reassociate,constant-folding",
        "%k = load_const (3); %x = isub %k, %i; %y = iadd %x, %k; %result = i2f32 %y.xxxx",
        5,
    ),
    "gather not exact": ("reassociate", "%x = fmul! %a, %b.xxxx; %result = fmul %x, %b.yyyy", 8),
    "gather not relaxed": (
        "reassociate",
        "%x = fmul %a, %b.xxxx !relaxed; %result = fmul %x, %b.yyyy",
        8,
    ),
    "gather not shared": (
        "reassociate",
        "%x = fmul %a, %b.xxxx; %y = fmul %x, %b.yyyy; %result = fmax %x, %y",
        12,
    ),
}


@pytest.mark.parametrize("case", LANES_LEFT)
def test_arithmetic_left(case):
    passes, body, lanes = LANES_LEFT[case]
    assert arithmetic(after(passes, body)).total() == lanes


@pytest.mark.parametrize("setting", [("exact", True), ("reassociate", False)])
def test_reassociation_can_be_turned_off(setting):
    context = Context()
    setattr(context, *setting)
    shader = after(
        "reassociate", "%x = fmul %a, %b.xxxx; %result = fmul %x, %b.yyyy", context=context
    )
    assert arithmetic(shader) == {"fmul": 8}


def test_cse_keeps_demands_and_drops_permissions():
    shader = after("cse", "%x = fmul %a, %b !relaxed; %y = fmul! %a, %b; %result = fadd %x, %y")
    [product] = [alu for alu in instructions(shader, Alu) if alu.op.name == "fmul"]
    assert product.exact and not product.flags.bits & RELAXED


def test_cse_gives_exact_mediump_arithmetic_no_more_precision():
    shader = after("cse", "%x = fmul %a, %b; %y = fmul! %a, %b !relaxed; %result = fadd %x, %y")
    assert arithmetic(shader)["fmul"] == 8


@pytest.mark.parametrize(("builtin", "fires"), [("FrontFacing", True), ("HelperInvocation", False)])
def test_cse_reads_a_changing_builtin_again(builtin, fires):
    body = """%p = deref_var &flag; %x = @load_deref (%p); @demote; %y = @load_deref (%p);
              %z = ixor %x, %y; %result = b2f32 %z.xxxx"""
    text = shader_text(body.replace(";", "\n"), f"decl_var system bool flag builtin={builtin}")
    assert run_pass(parse_shader(text), "cse", Context()) == fires


def test_cse_does_not_reuse_across_arms():
    body = """%c = flt %a.x, %b.x; if %c {; block t:; %x = fsin %a; } else {; block e:;
              %y = fsin %a; }; %p = phi t: %x, e: %y; %z = fsin %a; %result = fadd %p, %z"""
    assert arithmetic(after("cse,cse-lanes", body))["fsin"] == 12


@pytest.mark.parametrize(("mode", "loads"), [("ubo", 1), ("ssbo", 2), ("ubo volatile", 2)])
def test_cse_reuses_read_only_loads(mode, loads):
    declarations = f"decl_struct B [Block] {{ vec4 v offset=0 }}\ndecl_var {mode} B block binding=0"
    body = """%p = deref_var &block; %v = deref_struct &%p->v; %x = @load_deref (%v);
              %y = @load_deref (%v); %result = fadd %x, %y"""
    shader = after("cse", body, declarations)
    assert sum(i.name in ("x", "y") for i in instructions(shader, Intrinsic)) == loads


def test_cse_takes_no_sample_out_of_a_loop():
    sample = "(float32)tex %t (texture_deref), %t (sampler_deref), %uv (coord)"
    body = f"""%t = deref_var &t; %uv = mov %a.xy; loop {{; %x = {sample}; break; }};
               %y = {sample}; %z = {sample}; %s = fadd %x, %y; %result = fadd %s, %z"""
    shader = after("cse", body, "decl_var uniform sampler2D t binding=0")
    assert [tex.name for tex in instructions(shader, Tex)] == ["x", "y"]


LOOP = """%zero = load_const (0); %one = load_const (1); %three = load_const (3);
    loop {; block head:; %n = phi b0: %zero, latch: %next; %v = phi b0: %a, latch: %w;
    %done = ige %n, %three; if %done {; break; }; block latch:;
    %next = iadd %n, %one; %w = fmul %v.SWIZZLE, %b; }; %result = RESULT"""


@pytest.mark.parametrize(("swizzle", "lanes"), [("xyzw", 1), ("yxzw", 2), ("yzwx", 4)])
def test_shrink_follows_lanes_round_a_loop(swizzle, lanes):
    body = LOOP.replace("SWIZZLE", swizzle).replace("RESULT", "mov %v.xxxx")
    assert arithmetic(after("shrink-vectors", body))["fmul"] == lanes


def test_dce_removes_a_dead_cycle():
    shader = after("dce", LOOP.replace("SWIZZLE", "xyzw").replace("RESULT", "fneg %a"))
    assert [phi.name for phi in instructions(shader, Phi)] == ["n"]


def test_shrink_obeys_a_write_mask():
    body = "%p = deref_var &more; %x = fsin %a; @store_deref (%p, %x) (wrmask=yw); %result = mov %b"
    shader = after("shrink-vectors", body, "decl_var shader_out vec4 more location=1")
    assert arithmetic(shader) == {"fsin": 2}


def test_scalarising_and_vectorising_undo_each_other():
    body = "%x = fmul %a, %b.wzyx; %y = fadd %b, %x; %result = fsqrt %y"
    assert len(instructions(after("alu-to-scalar,copy-prop", body), Alu)) == 13
    assert (
        len(instructions(after("alu-to-scalar,copy-prop,dce,vectorize,copy-prop", body), Alu)) == 3
    )


def test_vectorize_leaves_a_scalar_with_another_reader():
    body = "%x = fsin %a.x; %y = fsin %a.y; %z = fneg %x; %result = vec4 %x, %y, %z, %b.w"
    assert len(instructions(after("vectorize", body), Alu)) == 4


@pytest.mark.parametrize(("other", "fires"), [("undefined", True), ("mov %b", False)])
def test_undef_select(other, fires):
    body = f"32x4 %u = {other}; %c = flt %a, %b; %result = bcsel %c, %a, %u"
    assert ("bcsel" not in arithmetic(after("undef", body))) == fires


@pytest.mark.parametrize(("mask", "fires"), [("xy", True), ("xz", False)])
def test_undef_store(mask, fires):
    body = f"""%u = undefined
               %v = vec4 %u, %u, %a.z, %a.w
               %p = deref_var &out
               @store_deref (%p, %v) (wrmask={mask})
               %result = mov %a"""
    shader = parse_shader(shader_text(body.replace("%u = ", "32 %u = ")))
    assert run_pass(shader, "undef", Context()) == fires


def test_lanes_are_told_apart_behind_a_long_chain_of_moves():
    steps = ["%x = fsin %a.xxyy", "%y = fsin %b.xxyy", "%x0 = mov %x", "%y0 = mov %y"]
    for depth in range(7):
        steps += [f"%{name}{depth + 1} = mov %{name}{depth}.yzwx" for name in "xy"]
    body = "; ".join([*steps, "%p = fneg %x7; %q = fneg %y7; %result = fsub %p, %q"])
    assert arithmetic(after("cse-lanes", body))["fsin"] == 4
