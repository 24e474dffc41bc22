import pytest

from support.outline import outline_after

PASSES = "sccp,dead-cf,dce"
STORE = "@store_deref (%out, %r)"


def chain(first, length):
    """Ifs that each test what the one before chose."""
    text = f"%v0 = mov {first};"
    for k in range(length):
        text += f"""%c{k} = ult %v{k}, %3;
        if %c{k} {{; block a{k}:; %s{k} = iadd %v{k}, %2; }} else {{; block b{k}:; }};
        %v{k + 1} = phi a{k}: %s{k}, b{k}: %1;"""
    return text + f"%r = mov %v{length}; {STORE}"


def test_a_chain_of_branches_is_settled_in_one_run():
    assert outline_after(PASSES, chain("%0", 40)) == "store"


def test_a_chain_that_starts_from_data_stays():
    assert outline_after(PASSES, chain("%x", 3)).count("if(") == 3


FLAG = """loop {; %i = phi top: %0, next: %j; %flag = phi top: %0, next: %again;
%go = ult %i, %3; if %go {; } else {; break; }; %set = TEST;
if %set {; block a:; } else {; block b:; }; block next:; %again = phi a: %1, b: %flag;
%j = iadd %i, %1; }; %r = iadd %flag, %x;"""


@pytest.mark.parametrize(
    ("test", "stays"),
    [("ine %flag, %0", False), ("ieq %i, %2", True), ("ult %x, %y", True)],
    ids=["only by itself", "in a later trip", "by data"],
)
def test_a_flag_that_a_loop_may_set(test, stays):
    assert ("loop" in outline_after(PASSES, FLAG.replace("TEST", test) + STORE)) == stays


@pytest.mark.parametrize(
    ("test", "decided"),
    [("iand %k, %q", True), ("ior %k, %q", False), ("bcsel %k, %q, %true", True)],
)
def test_an_operand_that_decides_alone(test, decided):
    body = f"""if %p {{; block a:; }} else {{; block b:; %u = iadd %1, %1; }};
    %n = phi a: %2, b: %u; %k = ieq %n, %3; %c = {test}; if %c {{; @store_deref (%out, %x); }}"""
    assert ("if(" not in outline_after(PASSES, body)) == decided


@pytest.mark.parametrize(("other", "decided"), [("%2", True), ("%3", False)])
def test_a_switch_on_a_phi(other, decided):
    body = f"""if %p {{; block a:; }} else {{; block b:; }}; %n = phi a: %2, b: {other};
    switch %n {{; case 2:; block two:; break switch; default:; block rest:; }};
    %r = phi two: %1, rest: %x; {STORE}"""
    assert (outline_after(PASSES, body) == "store") == decided
