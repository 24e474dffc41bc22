"""Each `sh` block of these pages runs, in order, in a folder that holds the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["tools.md", "build-systems.md"])
def test_the_commands_of_a_page(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs" / page).read_text())
    assert blocks
    subprocess.run(["bash", "-exo", "pipefail", "-c", "".join(blocks)], cwd=tmp_path, check=True)
