"""The passes by name.

A built-in pass is the module of the same name in one of `GROUPS`, imported when first asked for.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Iterable
from typing import Final

from nirkit.ir.core.shader import Function, Shader
from nirkit.passes.context import Context

GROUPS: Final = (
    "values",
    "memory",
    "control",
    "algebra",
    "matrices",
    "interface",
    "lowering",
    "legalize",
)

FunctionPass = Callable[[Function, Context], bool]
ShaderPass = Callable[[Shader, Context], bool]


class Pass:
    """`run` also drops the cached analyses that its changes have outdated."""

    def __init__(self, name: str, summary: str, run: ShaderPass) -> None:
        self.name = name
        self.summary = summary
        self.run = run


_PASSES: Final[dict[str, Pass]] = {}
_PLUGIN_PREFIX: Final = "plugin:"


def shader_pass(name: str, summary: str, preserves: int = 0) -> Callable[[ShaderPass], ShaderPass]:
    """Register `run(shader, context)`, which returns whether it changed anything.

    `preserves` are the cached analyses that stay true when it does.
    """

    def register(run: ShaderPass) -> ShaderPass:
        def run_on_all(shader: Shader, context: Context) -> bool:
            if not run(shader, context):
                return False
            for function in shader.functions:
                function.analyses &= preserves
            return True

        _PASSES[name] = Pass(name, summary, run_on_all)
        return run

    return register


def function_pass(
    name: str, summary: str, preserves: int = 0
) -> Callable[[FunctionPass], FunctionPass]:
    """The same for `run(function, context)`. A function that it leaves alone keeps everything."""

    def register(run: FunctionPass) -> FunctionPass:
        def run_on_each(shader: Shader, context: Context) -> bool:
            progress = False
            for function in shader.functions:
                if function.defined and run(function, context):
                    function.analyses &= preserves
                    progress = True
            return progress

        _PASSES[name] = Pass(name, summary, run_on_each)
        return run

    return register


def find_pass(name: str) -> Pass | None:
    if name not in _PASSES:
        module = _builtin_modules().get(name)
        if module is not None:
            importlib.import_module(module)
    return _PASSES.get(name)


def name_for_plugin(name: str) -> str:
    """What a plug-in's pass is registered as. It never replaces one that `-O` may rely on."""
    return _PLUGIN_PREFIX + name if name in _builtin_modules() else name


def as_user_means(names: Iterable[str]) -> list[str]:
    """To a user, a name that a plug-in shares with a built-in pass means the plug-in's."""
    return [
        _PLUGIN_PREFIX + name if _PLUGIN_PREFIX + name.partition("=")[0] in _PASSES else name
        for name in names
    ]


def pass_names() -> list[str]:
    return sorted({*_builtin_modules(), *_PASSES})


_MODULES: Final[dict[str, str]] = {}


def _builtin_modules() -> dict[str, str]:
    if not _MODULES:
        root = sys.modules["nirkit.passes"].__path__[0]
        for group in GROUPS:
            for file in os.listdir(os.path.join(root, group)):
                if file.endswith(".py") and not file.startswith("_"):
                    _MODULES[file[:-3].replace("_", "-")] = f"nirkit.passes.{group}.{file[:-3]}"
    return _MODULES
