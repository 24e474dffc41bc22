"""docs/reference.md is what the tables say today."""

import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current(tmp_path):
    # In a process of its own, since other tests define options.
    subprocess.run(
        [sys.executable, DOCS / "generate_reference.py", tmp_path / "new.md"], check=True
    )
    is_current = (tmp_path / "new.md").read_bytes() == (DOCS / "reference.md").read_bytes()
    assert is_current, "run `make reference`"
