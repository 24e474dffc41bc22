"""Load the user's own passes and targets. A plug-in is a module that registers them on import."""

import functools
import os
import sys
from collections.abc import Iterable

from nirkit.ir.errors import NirError
from nirkit.tools.driver.files import read_text

ENTRY_POINT_GROUP = "nirkit.plugins"

_LOADED: set[str] = set()  # the names of the modules


def load_plugins(paths: Iterable[str] | None) -> None:
    for path in paths or ():
        _run_module(path, read_text(path))


@functools.cache
def _run_module(path: str, source: str) -> None:
    module = type(sys)(f"nirkit_plugin_{os.path.splitext(os.path.basename(path))[0]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    _LOADED.add(module.__name__)
    try:
        code = compile(source, path, "exec")
    except SyntaxError as error:
        raise NirError(error.msg, path, error.lineno or 0, error.offset or 0) from None
    exec(code, module.__dict__)


@functools.cache
def load_installed_plugins() -> None:
    """Slow, so it is called only for a name that is not known yet, and for listings."""
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        _LOADED.add(entry_point.module)
        entry_point.load()


def loaded_plugin_files() -> list[str]:
    """The files of the plug-ins that are loaded, with the rest of their packages."""
    packages = {name.partition(".")[0] for name in _LOADED}
    modules = [each for name, each in sys.modules.items() if name.partition(".")[0] in packages]
    paths = (getattr(module, "__file__", None) for module in modules)
    return sorted(path for path in paths if path and os.path.isfile(path))


def blame_plugin(error: BaseException) -> NirError | None:
    """The error at the last line of a plug-in that it passed through, if it passed through one."""
    found, step = None, error.__traceback__
    while step is not None:
        code = step.tb_frame.f_code
        if step.tb_frame.f_globals.get("__name__") in _LOADED:
            if not isinstance(error, NirError):
                message = f"{type(error).__name__}: {error}"
                found = NirError(message, code.co_filename, step.tb_lineno)
            elif code.co_name == "<module>" and not error.path:  # or it is about the shader
                found = NirError(error.message, code.co_filename, step.tb_lineno)
        step = step.tb_next
    return found
