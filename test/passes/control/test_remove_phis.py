import pytest

from support.outline import outline_after

DIAMOND = "if %p {; block a:; THEN } else {; block b:; ELSE }; %r = phi SOURCES;"
CYCLE = """loop {; %i = phi top: %0, next: %j; %r = phi top: %x, next: %s;
%go = ult %i, %3; if %go {; block a:; } else {; break; }; if %p {; block b:; } else {; block c:; };
block next:; %s = phi b: %r, c: OTHER; %j = iadd %i, %1; };"""


def diamond(sources, then="", otherwise=""):
    return DIAMOND.replace("SOURCES", sources).replace("THEN", then).replace("ELSE", otherwise)


CASES = {
    "same": (diamond("a: %x, b: %x"), 0),
    "different": (diamond("a: %x, b: %y"), 1),
    "equal constants": (diamond("a: %k, b: %2", "%k = load_const (2);"), 0),
    "different constants": (diamond("a: %1, b: %2"), 1),
    "undefined": (diamond("a: %x, b: %u", "", "%u = undefined;"), 0),
    "not dominating": (diamond("a: %k, b: %u", "%k = iadd %x, %y;", "%u = undefined;"), 1),
    "cycle": (CYCLE.replace("OTHER", "%r"), 1),
    "cycle with a way in": (CYCLE.replace("OTHER", "%y"), 3),
}


@pytest.mark.parametrize("case", CASES)
def test_remove_phis(case):
    body, phis = CASES[case]
    assert outline_after("remove-phis", body + "@store_deref (%out, %r)").count("phi") == phis
