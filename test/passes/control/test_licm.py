import pytest

from support.outline import outline_after

INVARIANT = "%a = imul %x, %y; %k = ixor %a, %x;"


def hoisted(body, hint="", options=()):
    loop = f"""loop {hint} {{; %i = phi top: %0, next: %j; %go = ult %i, %3;
    if %go {{; }} else {{; break; }}; {body} }} continue {{; block next:; %j = iadd %i, %1; }}"""
    return outline_after("licm,licm", loop, options=options).partition("loop")[0].strip()


USE = "%t = iadd %k, %i; @store_deref (%out, %t);"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (INVARIANT + USE, "imul ixor"),
        ("%k = imul %x, %y;" + USE, "imul"),
        ("%k = mov %v.z;" + USE, ""),  # it saves nothing
        ("%a = imul %x, %i; %k = ixor %a, %x;" + USE, ""),
        ("if %p {; break; }; %a = udiv %x, %y; %k = ixor %a, %x;" + USE, ""),
        ("%a = udiv %x, %y; %k = ixor %a, %x;" + USE, "udiv ixor"),  # the first trip runs it anyway
        ("%d = @ddx (%uv); %e = fmul %d, %d; %k = f2u32 %e.x;" + USE, ""),
        ("%a = @load_deref (%out); %b = imul %a, %y; %k = ixor %b, %x;" + USE, ""),
        (f"if %p {{; {INVARIANT} {USE} }};", ""),
    ],
)
def test_what_moves(body, expected):
    assert hoisted(body) == expected


@pytest.mark.parametrize(
    ("hint", "options", "expected"),
    [
        ("[Unroll]", [], ""),
        ("[Unroll]", ["prefer_unroll"], "imul ixor"),  # no driver follows
        ("[DontUnroll]", [], "imul ixor"),
    ],
)
def test_a_loop_that_the_driver_is_to_unroll_is_left_to_it(hint, options, expected):
    assert hoisted(INVARIANT + USE, hint, options) == expected


@pytest.mark.parametrize(("expressions", "moved"), [(4, 4), (12, 5)])
def test_hoisting_stops_when_there_is_no_room_in_registers(expressions, moved):
    body = "".join(
        f"%a{n} = imul %v, %v; %k{n} = ixor %a{n}, %v; %t{n} = iadd %k{n}.w, %i;"
        f"@store_deref (%out, %t{n});"
        for n in range(expressions)
    )
    assert hoisted(body).split() == ["imul", "ixor"] * moved
