import os
import resource
import subprocess
import sys

import pytest

from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INPUT_BYTES
from nirkit.tools.driver import files

COPY = """
from nirkit.tools.cli import command, flags
from nirkit.tools.driver import files

@command.tool("copy", example="")
def main(source: flags.Source = "-", output: flags.Output = "-"):
    files.write_output(output, files.read_text(source))

raise SystemExit(main())
"""


def start_copy(*arguments, **options):
    command = [sys.executable, "-c", COPY, *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.fixture
def big(tmp_path):
    path = tmp_path / "big.nir"
    path.write_text("line\n" * 100_000)
    return path


def test_text_as_editors_save_it(tmp_path):
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfone\r\ntwo // caf\xe9\r\n")
    assert files.read_text(str(tmp_path / "a")) == "one\ntwo // caf\ufffd\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the input is empty"),
        (b" \r\n", "the input is empty"),
        (b"\x03\x02\x23\x07\0\0\1\0", "SPIR-V binary.*nir-import"),
        (b"\x07\x23\x02\x03\0\1\0\0", "SPIR-V binary.*nir-import"),
        ("impl".encode("utf-16"), "UTF-8 text was expected"),
    ],
)
def test_what_is_not_text(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(NirError, match=message):
        files.read_text(str(tmp_path / "a"))


def test_what_cannot_be_read(tmp_path):
    with open(tmp_path / "huge", "wb") as sparse:
        sparse.truncate(MAX_INPUT_BYTES + 1)
    for name, message in [("", "is a folder"), ("gone", "No such file"), ("huge", "256 MiB")]:
        with pytest.raises(NirError, match=message):
            files.read_bytes(str(tmp_path / name))


def test_a_stream_without_end_is_cut_off(monkeypatch):
    monkeypatch.setattr(files, "MAX_INPUT_BYTES", 3 << 20)
    with pytest.raises(NirError, match="limit of 3 MiB"):
        files.read_bytes("/dev/zero")


def test_output_follows_a_link_and_keeps_the_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    files.write_output(str(link), "new")
    assert link.is_symlink() and real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_pipe_is_written_through_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    files.write_output(str(tmp_path / "pipe"), b"words")
    assert os.read(reader, 99) == b"words"
    os.close(reader)


def test_a_write_that_fails_leaves_the_input_whole(big):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    tool = start_copy(big, "-o", big, preexec_fn=small_disk)
    assert tool.communicate()[1] == f"{big}: error: cannot write: File too large\n"
    assert tool.returncode == 1
    assert big.stat().st_size == 500_000 and os.listdir(big.parent) == [big.name]


def test_a_full_disk_behind_standard_output(big):
    with open("/dev/full", "wb") as full:
        tool = start_copy(big, stdout=full)
    assert tool.communicate()[1] == "<stdout>: error: cannot write: No space left on device\n"
    assert tool.returncode == 1


def test_a_closed_pipe_ends_quietly(big):
    tool = start_copy(big, stdout=subprocess.PIPE)
    tool.stdout.readline()
    tool.stdout.close()
    assert (tool.stderr.read(), tool.wait()) == ("", 141)


def test_a_terminal_gets_text_but_no_binary():
    screen, terminal = os.openpty()
    with pytest.raises(NirError, match="not written to a terminal"):
        files.write_output(os.ttyname(terminal), b"\x03\x02")
    files.write_output(os.ttyname(terminal), "text")
    assert os.read(screen, 99) == b"text"
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("nir-opt <&-", "<stdin>: error: the input is empty\n"),
        ("nir-opt -list-passes >&-", "<stdout>: error: cannot write: Bad file descriptor\n"),
        ("nir-opt missing.nir 2>&-", ""),
        ("nir-opt --help >/dev/full", "<stdout>: error: cannot write: No space left on device\n"),
        ("nirc --version >/dev/full", "<stdout>: error: cannot write: No space left on device\n"),
    ],
)
def test_a_closed_or_full_stream(command, message):
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (1, "", message)
