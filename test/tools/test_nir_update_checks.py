import subprocess
import sys

import pytest

from nirkit.tools import nir_update_checks

RUN = "// RUN: cat %S/output | FileCheck %s\n"
BODY = """impl main {
  block b0: // preds:
  32 %4 = load_const (1)
  %5 = &(*%4)[%4] "a // [[b]] %9"
}
"""


@pytest.fixture
def update(tmp_path):
    folder = tmp_path / "odd %t name"
    folder.mkdir()

    def run(test, output=BODY, flags=()):
        (folder / "output").write_text("header: 1\n" + output)
        path = folder / "a.nir"
        path.write_bytes(test.encode())
        return nir_update_checks.main([*flags, str(path)]), path

    return run


def passes(test, output):
    command = [sys.executable, "-m", "filecheck", test]
    return subprocess.run(command, input=output, text=True, capture_output=True).returncode == 0


def test_new_checks_follow_values_and_not_their_numbers(update):
    status, test = update(RUN + "// CHECK: stale\nkept\n")
    once = test.read_text()
    assert status == 0 and "stale" not in once and "kept" in once and "header" not in once
    assert passes(test, BODY.replace("%4", "%7"))
    assert not passes(test, BODY.replace("[%4]", "[%5]"))
    assert not passes(test, BODY.replace("[[b]]", "[[c]]"))
    assert update(once)[1].read_text() == once


def test_checks_stand_in_their_own_function(update):
    text = RUN + "impl main {\n    first\n}\nimpl other {\n    second\n}\n"
    lines = update(text, BODY + "impl other {\n}\n")[1].read_text().splitlines()
    assert lines[2] == "    // CHECK-LABEL: impl main {"
    assert lines[lines.index("impl other {") + 1] == "    // CHECK-LABEL: impl other {"


def test_a_file_from_windows_gives_the_same_checks(update):
    clean = update(RUN + "impl main {\n}\n")[1].read_text()
    assert update("\ufeff" + (RUN + "impl main {\n}").replace("\n", "\r\n"))[1].read_text() == clean


def test_prefixes_continuations_and_substitutions(update):
    test = """; RUN: echo %word > %t
; RUN: cat %t \\
; RUN:   | filecheck %s --check-prefix=A
; RUN: not cat %t.missing 2>&1 | sed 's/.*/gone/' | FileCheck %s --check-prefix=B
"""
    written = update(test, flags=["-D", "word=hello"])[1].read_text()
    assert written.split()[-6:] == [";", "A:", "hello", ";", "B:", "gone"]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("\n// RUN: false | FileCheck %s\n", "a.nir:2:1: error: this command ended with status 1"),
        (RUN + "// RUN: echo | FileCheck %s\n", "a.nir:2:1: error: an earlier RUN line has"),
        ("impl main {\n}\n", "a.nir: error: no RUN line"),
    ],
)
def test_a_test_that_cannot_be_updated_is_left_alone(update, capsys, test, message):
    status, path = update(test)
    assert (status, path.read_text()) == (1, test)
    assert message in capsys.readouterr().err


def test_checks_hold_wherever_the_test_lies(update):
    status, test = update("// RUN: echo error in %s and %t.spv | FileCheck %s\n")
    assert status == 0
    assert passes(test, "error in /elsewhere/a.nir and /build/a.nir.tmp.spv\n")
    assert not passes(test, "error in /elsewhere/b.nir and /build/a.nir.tmp.spv\n")
