"""What the tools do, as functions. Each imports its machinery only when it is called.

A caller may have edited the shader in any way since the last call. So each function that works on
one forgets its cached analyses and validates it first.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.tools.driver.usage import UsageError

if TYPE_CHECKING:
    from nirkit.ir.exec.judge import Comparison


def parse(text: str, path: str = "") -> Shader:
    """Read `.nir` text. `path` names it in errors."""
    from nirkit.ir.text.parser import parse_shader

    return parse_shader(text, path)


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    *,
    stage: str = "",
    entry: str = "",
    defines: Sequence[str] | Mapping[str, object] = (),
    include_folders: Sequence[str] = (),
    target_env: str = "",
) -> Shader:
    """Import SPIR-V, GLSL or `.nir` as nir-import does, from a path or from a file's bytes."""
    from nirkit.tools.driver.files import read_bytes
    from nirkit.tools.driver.frontend import Import, Input, load_shader

    if isinstance(defines, Mapping):
        defines = [f"{name}={value}" for name, value in defines.items()]
    options = Import(stage, entry, _names(defines), _names(include_folders), target_env)
    with _misuse_as_error():
        options.check()
        if isinstance(source, bytes | bytearray | memoryview):
            given = Input("<bytes>", bytes(source))
        else:
            given = Input(os.fspath(source), read_bytes(os.fspath(source)))
        try:
            return load_shader(given, options)
        except NirError as error:
            error.path = error.path or given.path
            raise


def to_text(shader: Shader) -> str:
    """The shader as `.nir` text, which `parse` reads back."""
    from nirkit.ir.text.printer import print_shader

    validate(shader)
    return print_shader(shader)


def validate(shader: Shader) -> None:
    """Raise NirError unless the shader is well formed."""
    for function in shader.functions:
        function.invalidate()
    validate_shader(shader)


def clone(shader: Shader) -> Shader:
    """A copy to edit. The IR's objects neither pickle nor deep-copy."""
    from nirkit.ir.edit.clone import clone_shader

    validate(shader)
    return clone_shader(shader)


def run_passes(shader: Shader, names: Iterable[str], context: Context | None = None) -> bool:
    """Run these passes in order, in place, and say whether any changed the shader."""
    from nirkit.passes import manager, registry
    from nirkit.tools.driver.optimization import check_pass_names

    names = _names(names)
    with _misuse_as_error():
        check_pass_names(names)
    validate(shader)
    return manager.run_passes(shader, registry.as_user_means(names), context or Context())


def optimize(shader: Shader, context: Context | None = None) -> None:
    """Run `-O`, in place."""
    from nirkit.passes import pipeline

    validate(shader)
    pipeline.optimize(shader, context or Context())


def lower(
    shader: Shader,
    target: str = "spirv",
    options: Iterable[str] = (),
    context: Context | None = None,
) -> None:
    """Remove what the target lacks, and what the further options name, in place."""
    from nirkit.backend import lowering
    from nirkit.tools.driver.codegen import check_target

    options = _names(options)
    with _misuse_as_error():
        check_target(target, options)
    validate(shader)
    lowering.lower(shader, target, options, context or Context())


@overload
def emit(shader: Shader, target: Literal["spirv"] = "spirv") -> bytes: ...
@overload
def emit(shader: Shader, target: str) -> bytes | str: ...
def emit(shader: Shader, target: str = "spirv") -> bytes | str:
    """The code for a shader that `lower` has prepared for this target, which is left as it is."""
    from nirkit.tools.driver import codegen

    with _misuse_as_error():
        codegen.check_target(target)
    return codegen.emit(clone(shader), target)


def interpret(
    shader: Shader,
    inputs: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    spec: Mapping[str, Any] | None = None,
    entry: str = "",
    vertices: int = 4,
    size: tuple[int, int] = (2, 2),
    groups: tuple[int, int, int] = (1, 1, 1),
    steps: int = 1_000_000,
    native: bool = False,
    in_place: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Run the shader as `nir-run -json` does. Inputs not given come from `seed`, or else are 0.

    With `native` it runs as machine code, and may use the numpy arrays of `in_place` as they lie.
    """
    from nirkit.ir.exec.batch import Settings
    from nirkit.ir.exec.interface.grid import Launch
    from nirkit.ir.exec.interface.inputs import Inputs
    from nirkit.ir.exec.interface.seeds import Seed
    from nirkit.ir.exec.report import as_data
    from nirkit.ir.exec.run import run

    validate(shader)
    given = Inputs(inputs, None if seed is None else Seed(seed, 0), spec)
    launch, settings = Launch(vertices, size, groups, entry), Settings(steps)
    if native:
        from nirkit.backend.llvm.run import run_natively

        return as_data(run_natively(shader, given, launch, settings, in_place))
    if in_place:
        raise NirError("in_place needs native=True")
    return as_data(run(shader, given, launch, settings))


def compare(before: Shader, after: Shader, *, seed: int = 0, lowering: bool = False) -> Comparison:
    """Run both on seeded inputs. With `lowering`, what a target may lack may round differently."""
    from nirkit.ir.exec.compare import Reference

    validate(before)
    validate(after)
    return Reference(before, seed, lowering=lowering).check(after)


def _names(given: Iterable[str]) -> list[str]:
    """A lone string is one name, and not its letters."""
    return [given] if isinstance(given, str) else list(given)


@contextlib.contextmanager
def _misuse_as_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise NirError(str(error)) from None
