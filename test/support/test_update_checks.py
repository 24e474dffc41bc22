import subprocess
import sys

from support.update_checks import update

BODY = "impl main {\n  block b0: // preds:\n  32 %4 = load_const (1)\n  %5 = &(*%4)[%4]\n}\n"


def passes(test, output):
    command = [sys.executable, "-m", "filecheck", test]
    return subprocess.run(command, input=output, text=True, capture_output=True).returncode == 0


def test_new_checks_follow_values_and_not_their_numbers(tmp_path):
    (tmp_path / "body").write_text("header: 1\n" + BODY)
    test = tmp_path / "a.nir"
    test.write_text("// RUN: cat %S/body | FileCheck %s\n// CHECK: stale\nkept\n")
    update(test)
    once = test.read_text()
    assert "stale" not in once and "kept" in once and "header" not in once
    assert passes(test, BODY.replace("%4", "%9"))
    assert not passes(test, BODY.replace("[%4]", "[%5]"))
    update(test)
    assert test.read_text() == once
