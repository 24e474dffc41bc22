"""Load the user's own passes and targets. A plug-in is a module that registers them on import."""

import functools
import os
import sys
from collections.abc import Iterable, Sequence
from types import FrameType

from nirkit.ir.errors import NirError
from nirkit.tools.driver.files import digest_of_file, read_text

ENTRY_POINT_GROUP = "nirkit.plugins"

_LOADED: set[str] = set()  # the names of the modules


class _ImportRecorder:
    """An import hook that finds nothing itself, and notes the files that plug-ins bring in."""

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self._packages: set[str] = set()  # of the plug-ins, and of what they have imported

    def watch(self, module: str) -> None:
        self._packages.add(module.partition(".")[0])
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        package = name.partition(".")[0]
        if package == "nirkit" or not (package in self._packages or self._is_importing()):
            return
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.has_location and spec.origin and not _is_standard(spec.origin):
            self._packages.add(package)
            self.digests[spec.origin] = digest_of_file(spec.origin)

    def _is_importing(self) -> bool:
        """Whether the import under way is a plug-in's, and not one that nirkit makes for it."""
        frame: FrameType | None = sys._getframe(2)
        while frame is not None:
            package: str = frame.f_globals.get("__name__", "").partition(".")[0]
            if package == "nirkit" or package in self._packages:
                return package != "nirkit"
            frame = frame.f_back
        return False


def _is_standard(path: str) -> bool:
    folder, _, rest = path.partition(os.path.dirname(os.__file__) + os.sep)
    return not folder and not rest.startswith(("site-packages", "dist-packages"))


_IMPORTS = _ImportRecorder()


def load_plugins(paths: Iterable[str] | None) -> None:
    for path in paths or ():
        _run_module(path, read_text(path))


@functools.cache
def _run_module(path: str, source: str) -> None:
    module = type(sys)(f"nirkit_plugin_{os.path.splitext(os.path.basename(path))[0]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    _LOADED.add(module.__name__)
    _IMPORTS.watch(module.__name__)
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
        _IMPORTS.watch(entry_point.module)
        entry_point.load()


def plugin_modules() -> dict[str, str]:
    """The files of installed plug-ins and of all that plug-ins import, with their digests then."""
    return dict(_IMPORTS.digests)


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
