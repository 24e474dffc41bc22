"""Collect the lit tests as pytest tests; `pytest -m lit` runs only those."""

import functools
import os
import sys
import tempfile
from pathlib import Path

import lit.discovery
import lit.LitConfig
import lit.worker
import pytest

from support.check_lines import problems

TEST_ROOT = Path(__file__).parent
SCRATCH = tempfile.TemporaryDirectory(prefix="nirkit-lit-")


@functools.cache
def lit_suite():
    """lit's settings, and its tests by path."""
    settings = lit.LitConfig.LitConfig(
        progname="lit",
        path=[],
        diagnostic_level="error",
        useValgrind=False,
        valgrindLeakCheck=False,
        valgrindArgs=[],
        noExecute=False,
        debug=False,
        isWindows=False,
        order="lexical",
        params={"scratch": SCRATCH.name},
    )
    tests = lit.discovery.getTests(str(TEST_ROOT), settings, {}, {})[1]
    return settings, {Path(test.getSourcePath()): test for test in tests}


def pytest_collect_file(file_path, parent):
    if file_path in lit_suite()[1]:
        return LitFile.from_parent(parent, path=file_path)


def pytest_configure():
    # Tests run the tools by name, and mean those of this Python, activated or not.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def pytest_unconfigure():
    SCRATCH.cleanup()


class LitFile(pytest.File):
    def collect(self):
        item = LitItem.from_parent(self, name="lit")
        item.add_marker("lit")
        yield item


class LitItem(pytest.Item):
    def runtest(self):
        if found := problems(self.path.read_text(errors="replace")):
            pytest.fail("\n".join(found), pytrace=False)
        settings, tests = lit_suite()
        result = lit.worker._execute(tests[self.path], settings)
        if result.code.name != "PASS":
            pytest.fail(f"{result.code.name}\n{result.output}", pytrace=False)

    def repr_failure(self, excinfo):
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, 0, str(self.path.relative_to(TEST_ROOT))
