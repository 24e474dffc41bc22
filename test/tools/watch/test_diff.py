import difflib

from hypothesis import given
from hypothesis import strategies as st

from nirkit.tools.watch.diff import LineMatcher, unified

LINES = st.lists(st.sampled_from("abcdefghijklmnop}}}"), max_size=30)


@given(LINES, LINES)
def test_the_changes_account_for_every_line(old, new):
    changes = LineMatcher(old, new).get_opcodes()
    assert [line for _, a, end, _, _ in changes for line in old[a:end]] == old
    assert [line for _, _, _, b, end in changes for line in new[b:end]] == new
    for change, a, end_a, b, end_b in changes:
        assert change != "equal" or old[a:end_a] == new[b:end_b]


def test_hunks_are_those_of_a_unified_diff():
    old = [line for number in range(20) for line in (f"if %{number} {{", "}")]
    new = [*old[:6], "%new", *old[6:30], *old[32:]]
    assert list(unified(old, new)) == list(difflib.unified_diff(old, new, lineterm=""))[2:]


def test_a_moved_line_costs_only_itself():
    old = [f"%{number}" for number in range(5000)]
    changed = [line for line in unified(old, [old[-1], *old[:-1]]) if line[0] in "+-"]
    assert changed == ["+%4999", "-%4999"]
