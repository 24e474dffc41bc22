"""The lit tests show what each pass does; this shows that their shaders still compute the same."""

import re
from pathlib import Path

import pytest

from support.execute import assert_pass_keeps_results

FOLDER = Path(__file__).parent
# Its result is undefined; the interpreter lacks its stage; it calls a function with no body; it has
# global variables, which have no address to run with.
NOT_RUNNABLE = {"past-the-end", "shared-outputs", "dead-write-vars-effects", "distinct-globals"}
TESTS = sorted(path for path in FOLDER.rglob("*.nir") if path.stem not in NOT_RUNNABLE)


@pytest.mark.parametrize("path", TESTS, ids=lambda path: path.stem)
def test_results_are_kept(path):
    text = path.read_text()
    assert_pass_keeps_results(text, re.search(r"-pass (\S+)", text)[1])
