"""Reading a tool's input and writing its output. The path `-` is standard input or output."""

import contextlib
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INPUT_BYTES

REPRODUCER_FOLDER = "NIRKIT_REPRODUCERS"  # an environment variable

_CHUNK_BYTES = 1 << 20
_SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


def stand_in_for_closed_streams() -> None:
    """Python makes them None. Now the input is empty, output fails and diagnostics go nowhere."""
    sys.stdin = sys.stdin or open(os.devnull)
    sys.stdout = sys.stdout or open(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or open(os.devnull, "w")


def abandon_stdout() -> None:
    """After a failed write; or Python would try the rest again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def names_a_folder(path: str) -> bool:
    """`out/` does, even before it exists."""
    return path.endswith(os.sep) or (path != "-" and os.path.isdir(path))


def make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except FileExistsError:
        raise NirError("this is a file, and a folder was expected", path) from None
    except OSError as error:
        raise NirError(f"cannot make this folder: {error.strerror}", path) from None


def is_spirv(data: bytes) -> bool:
    return data.startswith(_SPIRV_MAGIC)


def read_bytes(path: str) -> bytes:
    """The whole input, which is neither empty nor past the size limit."""
    name = display_name(path)
    try:
        if path == "-":
            if sys.stdin.isatty():
                print("note: reading from the terminal; end with Ctrl-D", file=sys.stderr)
            data = _read_within_limit(sys.stdin.buffer, name)
        else:
            with open(path, "rb") as file:
                _check_size(os.fstat(file.fileno()).st_size, name)
                data = _read_within_limit(file, name)
    except IsADirectoryError:
        raise NirError("this is a folder, and a file was expected", name) from None
    except OSError as error:
        raise NirError(f"cannot read: {error.strerror}", name) from None
    if not data or data.isspace():
        raise NirError("the input is empty", name)
    return data


def _read_within_limit(stream: BinaryIO, name: str) -> bytes:
    data = bytearray()
    while chunk := stream.read(_CHUNK_BYTES):
        data += chunk
        _check_size(len(data), name)
        if len(chunk) < _CHUNK_BYTES:  # a terminal would want a second Ctrl-D
            break
    return bytes(data)


def _check_size(size: int, name: str) -> None:
    if size > MAX_INPUT_BYTES:
        raise NirError(f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", name)


def decode(data: bytes, path: str) -> str:
    """`data` as text, with no byte order mark and with plain newlines."""
    if is_spirv(data):
        message = "this is a SPIR-V binary, and text was expected; nir-import converts it"
        raise NirError(message, display_name(path))
    if b"\0" in data:
        message = "this is binary data, and UTF-8 text was expected; nir-import reads SPIR-V"
        raise NirError(message, display_name(path))
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").read()


def read_text(path: str) -> str:
    return decode(read_bytes(path), path)


def digest_of_file(path: str) -> str:
    """Empty if it cannot be read."""
    import hashlib

    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def refuse_to_replace(output: str, inputs: Iterable[str]) -> None:
    """For inputs that are not of the output's kind, so that writing over one would lose it."""
    if output == "-" or not os.path.isfile(output):
        return
    for path in inputs:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(output), os.stat(0 if path == "-" else path)):
                message = f"the output would replace the input {display_name(path)}"
                raise NirError(f"{message}; give -o another name", output)


def check_page_path(page: str, output: str, inputs: Iterable[str]) -> None:
    """The page of `-html` may replace neither an input nor the tool's output."""
    refuse_to_replace(page, inputs)
    if page not in ("", "-") and os.path.realpath(page) == os.path.realpath(output):
        raise NirError("-html and -o name the same file", page)


def write_output(path: str, content: str | bytes) -> None:
    """Write all of `content` or nothing. Bytes are a binary, which a terminal is spared."""
    write_outputs({path: content})


def write_outputs(files: Mapping[str, str | bytes]) -> None:
    """For files that fit only each other: none is replaced until all are written."""
    ready: dict[str, str] = {}  # by path, the temporary file beside it
    try:
        for path, content in files.items():
            with _writing(path) as name:
                if path == "-":
                    sys.stdout.flush()
                    _write(sys.stdout.buffer, content, name)
                elif os.path.exists(path) and not _is_replaceable(path):
                    with open(path, "wb") as file:
                        _write(file, content, name)
                else:
                    real = os.path.realpath(path)
                    if twins := [each for each in ready if os.path.realpath(each) == real]:
                        raise NirError(f"cannot write: this is the same file as {twins[0]}", name)
                    folder = os.path.dirname(real)
                    ready[path] = os.path.join(folder, f".nirkit-{os.urandom(6).hex()}.tmp")
                    with open(ready[path], "xb") as file:
                        _write(file, content, name)
                    with contextlib.suppress(FileNotFoundError):
                        os.chmod(ready[path], stat.S_IMODE(os.stat(path).st_mode))
        for path in list(ready):
            with _writing(path):
                os.replace(ready[path], os.path.realpath(path))
            del ready[path]
    finally:
        for temporary in ready.values():
            with contextlib.suppress(OSError):
                os.unlink(temporary)


@contextlib.contextmanager
def _writing(path: str) -> Iterator[str]:
    """Gives its name for messages, and turns a failure into one."""
    name = "<stdout>" if path == "-" else path
    if names_a_folder(path):
        raise NirError("cannot write: this names a folder, and a file was expected", name)
    try:
        yield name
    except BrokenPipeError:
        raise
    except OSError as error:
        if path == "-":
            abandon_stdout()
        raise NirError(f"cannot write: {error.strerror}", name) from None


def _is_replaceable(path: str) -> bool:
    """Devices, pipes and the names of open descriptors are written through instead."""
    return os.path.isfile(path) and not path.startswith(("/dev/std", "/dev/fd/"))


def _write(stream: BinaryIO, content: str | bytes, name: str) -> None:
    if isinstance(content, str):
        content = content.encode(errors="replace")
    elif stream.isatty():
        raise NirError("a binary is not written to a terminal; use -o FILE or a pipe", name)
    rest = memoryview(content)
    while rest:  # a pipe whose reader has left takes a part without an error
        rest = rest[stream.write(rest) :]
    stream.flush()
