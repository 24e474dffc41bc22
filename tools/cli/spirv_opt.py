"""spirv-opt's spellings on nirc's command line. `--help` leaves them out."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

from nirkit.ir.errors import NirError
from nirkit.tools.driver.files import read_text
from nirkit.tools.driver.spirv_opt import FLAGS, REFUSED, needs_value
from nirkit.tools.driver.usage import UsageError

_CARRIER = "-spirv-opt"
_CONFIG = "-Oconfig"

Carried = Annotated[list[str] | None, Option(_CARRIER, hidden=True)]


def _translate(argument: str, rest: Iterator[str]) -> list[str]:
    """Our flags for one of spirv-opt's. Its value may be the next in `rest`."""
    name, equals, value = argument.partition("=")
    if name == _CONFIG:
        return _read_config(value)
    if FLAGS[name].kind != REFUSED and needs_value(name) and not equals:
        following = next(rest, None)
        if following is None:
            raise UsageError(f"{name} needs a value, as in {name}='{FLAGS[name].example}'")
        value = following
    ours = [f"-target-env={value}"] if name == "--target-env" else []
    return [f"{_CARRIER}={name}={value}", *ours]


def _read_config(path: str) -> list[str]:
    if not path:
        raise UsageError(f"{_CONFIG} needs a file, as in {_CONFIG}=passes.cfg")
    try:
        lines = read_text(path).splitlines()
    except NirError as error:
        raise UsageError(f"{_CONFIG}={path}: {error.message}") from None
    words = [word for line in lines if not line.lstrip().startswith("#") for word in line.split()]
    if any(word.partition("=")[0] == _CONFIG for word in words):
        raise UsageError(f"{path} has a further {_CONFIG}, and these files do not nest")
    return words


SPELLINGS = dict.fromkeys([*FLAGS, _CONFIG], _translate)
