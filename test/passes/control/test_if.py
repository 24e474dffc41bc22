import pytest

from support.outline import outline_after

X, Y = "@store_deref (%out, %x);", "@store_deref (%out, %y);"
PICK = "%r = b2i32 %p; @store_deref (%out, %r);"
FLAG = """if %p {; if %q {; block a:; } else {; block b:; }; block c:; %g = phi a: %true, b: %false;
} else {; block d:; }; %f = phi c: %g, d: LAST; if %f {; @store_deref (%out, %x); }"""
PAIR = """if %p {; block a:; %s = iadd %x, %y; } else {; block b:; }; %t = phi a: %s, b: %y;
if %p {; if %q {; JUMP; }; };"""
USE = "@store_deref (%out, %t);"

CASES = {
    "inverted": (f"%n = inot %p; if %n {{; {X} }}", "if(|store)"),
    "known in an arm": (f"if %p {{; {PICK} }}", "if(store|)"),
    "known in a nested if": (f"if %p {{; if %p {{; {X} }} else {{; {Y} {Y} }}; }}", "if(store|)"),
    "known after a jump": (f"if %p {{; return; }}; {PICK}", "if(return|) store"),
    "known through iand": (f"%b = iand %p, %q; if %b {{; {PICK} }}", "iand if(store|)"),
    "unknown through ior": (f"%b = ior %p, %q; if %b {{; {PICK} }}", "ior if(b2i32 store|)"),
    "unknown after the if": (f"if %p {{; {X} }}; {PICK}", "if(store|) b2i32 store"),
    "other arm moves out": (f"if %p {{; return; }} else {{; {X} }}", "if(return|) store"),
    "not past a discard": (f"if %p {{; halt; }} else {{; {X} }}", "if(halt|store)"),
    "truth phi": (
        "if %p {; block a:; } else {; block b:; }; %t = phi a: %true, b: %false;"
        "%r = b2i32 %t; @store_deref (%out, %r)",
        "b2i32 store",
    ),
    "adjacent": (f"if %p {{; {X} }}; if %p {{; }} else {{; {Y} }}", "if(store|store)"),
    "adjacent with phis": (
        "if %p {; block a:; %s = iadd %x, %y; } else {; block b:; }; %t = phi a: %s, b: %x;"
        "if %p {; block c:; %u = imul %t, %y; } else {; block d:; }; %r = phi c: %u, d: %t;"
        "@store_deref (%out, %r)",
        "if(iadd imul|) phi store",
    ),
    "a phi that is used further on": (
        f"loop {{; {PAIR.replace('JUMP', 'break')} {USE} break; }}",
        "if(iadd if(|) phi phi|) phi phi if(|store)",
    ),
    "a phi that a break would bypass": (
        f"loop {{; {PAIR.replace('JUMP', X + 'break')} {Y} break; }}; {USE}",
        "if(iadd|) phi if(if(store|) phi|) phi if(|store) store",
    ),
    "a phi that a continue would bypass": (
        f"loop {{; {PAIR.replace('JUMP', X + 'continue')} {Y} }} continue {{; {USE} break; }}",
        "if(iadd|) phi if(if(store|) phi|) phi if(|store) store",
    ),
    "a phi of an inner if that the arm reads": (
        """if %p {; if %q {; block a:; } else {; block b:; }; block c:;
        %g = phi a: %true, b: %false; %t = phi a: %x, b: %y;
        } else {; loop {; return; }; block d:; }; %f = phi c: %g, d: %false;"""
        f"if %f {{; {USE} }}",
        "if(if(|) phi|return) phi if(store|)",
    ),
    "a barrier between": (
        f"if %p {{; {X} }}; @barrier; if %p {{; }} else {{; {Y} }}",
        "if(store|) barrier if(|store)",
    ),
    "a derivative between": (
        f"if %p {{; {X} }}; %d = @ddx (%uv);if %p {{; %w = f2u32 %d.x; @store_deref (%out, %w); }}",
        "if(store|) ddx if(f2u32 store|)",
    ),
    "flag set on one path": (FLAG.replace("LAST", "%false"), "if(if(store|)|)"),
    "flag set on two paths": (FLAG.replace("LAST", "%true"), "if(|) phi if(store|)"),
}


@pytest.mark.parametrize("case", CASES)
def test_if(case):
    body, expected = CASES[case]
    assert outline_after("if,if,constant-folding,dead-cf,dce", body) == expected
