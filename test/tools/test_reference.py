"""The generated pages are what the tables say today."""

import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["reference", "spirv-opt"])
def test_the_page_is_current(page, tmp_path):
    script = DOCS / f"generate_{page.replace('-', '_')}.py"
    # In a process of its own, since other tests define options.
    subprocess.run([sys.executable, script, tmp_path / "new.md"], check=True)
    is_current = (tmp_path / "new.md").read_bytes() == (DOCS / f"{page}.md").read_bytes()
    assert is_current, "run `make reference`"
