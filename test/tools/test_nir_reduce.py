import os
import subprocess
import sys

import pytest

from nirkit.ir.text.printer import print_shader
from nirkit.tools.nir_reduce import main
from support.outline import shader_with

BODY = "%a = ixor %x, %y; %b = imul %a, %y; if %p {; @store_deref (%out, %b); }"


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "a b;.nir"
    path.write_text(print_shader(shader_with(BODY)))
    return str(path)


def test_the_result_does_not_depend_on_the_number_of_jobs(source, capfd):
    assert main([source, "-test", "grep -q ixor"]) == 0
    alone = capfd.readouterr()
    assert "ixor" in alone.out and "imul" not in alone.out
    assert "try 1: " in alone.err and " instructions to " in alone.err
    assert main([source, "-test", "cat {} | grep ixor", "-j", "3", "-quiet"]) == 0
    assert capfd.readouterr() == (alone.out, "")


def test_an_input_that_is_not_interesting_is_refused(source, tmp_path, capfd):
    output = tmp_path / "out.nir"
    assert main([source, "-test", "echo no luck; exit 3; :", "-o", str(output)]) == 1
    message = capfd.readouterr().err
    assert "the test exited with status 3 on the input" in message and "no luck" in message
    assert not output.exists()


def test_a_test_is_needed(source, capfd):
    assert main([source]) == 2
    assert "-test COMMAND is needed" in capfd.readouterr().err


def test_a_try_that_hangs_is_not_interesting(source, tmp_path, capfd):
    once = tmp_path / "hung"
    test = f"grep -q ixor {{}} || ! mkdir {once} || {{ sleep 60; exit 0; }}; grep -q ixor {{}}"
    assert main([source, "-test", test, "-timeout", "1"]) == 0
    assert once.exists() and "ixor" in capfd.readouterr().out


def test_reproducers_of_the_tries_are_not_left_behind(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plugin = os.path.join(os.path.dirname(__file__), "Inputs", "faulty_passes.py")
    crash = f"nir-opt -load {plugin} -pass faulty-crash -verify-each {{}} 2>&1 | grep reproduce"
    assert main([source, "-test", f"test -e once || {{ {crash} && touch once; }}"]) == 0
    assert sorted(os.listdir()) == ["a b;.nir", "once"]


@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP"])
def test_an_interrupt_keeps_the_best_so_far_and_ends_the_tries(source, tmp_path, signal):
    pid = tmp_path / "pid"
    test = f"grep -q ixor {{}} || {{ echo $$ > {pid}; sleep 0.1; kill -{signal} $PPID; sleep 60; }}"
    tool = os.path.join(os.path.dirname(sys.executable), "nir-reduce")
    command = ["env", "--default-signal", tool, source, "-test", test]  # even under nohup
    done = subprocess.run(command, capture_output=True, text=True, timeout=50)
    assert done.returncode == 130 and "interrupted" in done.stderr
    assert "ixor" in done.stdout and "&uv" not in done.stdout
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
