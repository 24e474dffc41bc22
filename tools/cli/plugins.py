"""Load the user's own passes and targets. A plug-in is a module that registers them on import."""

import functools
import os
import sys
from collections.abc import Iterable

from nirkit.ir.errors import NirError
from nirkit.tools.cli.files import read_text

ENTRY_POINT_GROUP = "nirkit.plugins"


def load_plugins(paths: Iterable[str] | None) -> None:
    for path in paths or ():
        _run_module(path, read_text(path))


@functools.cache
def _run_module(path: str, source: str) -> None:
    module = type(sys)(f"nirkit_plugin_{os.path.splitext(os.path.basename(path))[0]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except SyntaxError as error:
        raise NirError(error.msg, error.filename or path, error.lineno or 0) from None
    except Exception as error:
        import traceback

        frames = traceback.extract_tb(error.__traceback__)
        line = [frame.lineno for frame in frames if frame.filename == path][-1]
        raise NirError(f"{type(error).__name__}: {error}", path, line or 0) from error


@functools.cache
def load_installed_plugins() -> None:
    """Slow, so it is called only for a name that is not known yet, and for listings."""
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()
