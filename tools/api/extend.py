"""Register a user's pass, with the checks that the built-in ones get from our tests instead."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.errors import InternalError, NirError
from nirkit.passes import registry
from nirkit.passes.context import Context
from nirkit.tools.api.compile import validate

FunctionPass = Callable[[Function, Context], bool]
ShaderPass = Callable[[Shader, Context], bool]

_USER_PASSES: Final[set[str]] = set()


def shader_pass(name: str, summary: str) -> Callable[[ShaderPass], ShaderPass]:
    """Make `-pass NAME` call `run(shader, context)`, which says whether it changed anything."""
    if not re.fullmatch(r"\w[\w-]*", name):
        raise NirError(f"a pass's name is made of letters, digits and hyphens, unlike '{name}'")
    if name not in _USER_PASSES and name in registry.pass_names():
        raise NirError(f"there is a built-in pass named '{name}'")

    def register(run: ShaderPass) -> ShaderPass:
        def run_and_validate(shader: Shader, context: Context) -> bool:
            progress = _progress(name, run(shader, context))
            try:
                validate(shader)
            except NirError as error:
                raise InternalError(f"{name} left an invalid shader: {error.message}") from error
            return progress

        _USER_PASSES.add(name)
        registry.shader_pass(name, summary)(run_and_validate)
        return run

    return register


def function_pass(name: str, summary: str) -> Callable[[FunctionPass], FunctionPass]:
    """The same, with `run(function, context)` called for each function that has a body."""

    def register(run: FunctionPass) -> FunctionPass:
        @shader_pass(name, summary)
        def run_on_each(shader: Shader, context: Context) -> bool:
            defined = [function for function in shader.functions if function.defined]
            return any([_progress(name, run(function, context)) for function in defined])

        return run

    return register


def _progress(name: str, returned: object) -> bool:
    if returned is None:
        raise InternalError(f"{name} returned None, and must return whether it changed anything")
    return bool(returned)
