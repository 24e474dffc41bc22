"""Compile GLSL to SPIR-V with glslangValidator, for the environment that the source needs.

Only glslang knows what a source needs, so we try one environment after another. When none takes
it, the error comes from the one that read furthest: the others stopped at a difference of dialect.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nirkit.ir.errors import NirError
from nirkit.ir.glsl import shader_test
from nirkit.ir.glsl.source import Source, read_source
from nirkit.ir.glsl.stages import STAGES, stage_of_file
from nirkit.ir.glsl.upgrade import PREFIX, restore_names, upgrade

_VULKAN = ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"]
_NEEDS_NEWER_SPIRV = re.compile(r"requires SPIR-V 1|targeted SPIR-V version")
_ERROR = re.compile(r"^ERROR: (?:(.+?):(\d+): )?(?:'(.*?)' : )?(.*?)\s*$", re.MULTILINE)
_NOT_AN_ERROR = re.compile(r"compilation terminated|\d+ compilation errors")
_MAX_ERRORS = 5


class Compiled(NamedTuple):
    spirv: bytes
    includes: list[str]


def compile_glsl(
    text: str,
    path: str,
    stage: str = "",
    entry: str = "",
    defines: Sequence[str] = (),
    include_folders: Sequence[str] = (),
    target_env: str = "",
) -> Compiled:
    """Compile a GLSL source, or one stage of a `.shader_test`. `entry` is the name to give main."""
    if shader_test.is_shader_test(text):
        stage, sources = shader_test.stage_sources(text, stage)
        target_env = target_env or "opengl"
    else:
        stage, sources = stage or stage_of_file(path), [read_source(text)]
    if stage not in STAGES:
        raise NirError("the file's name does not say its stage; give one, as in -stage frag", path)

    flags = ["-S", stage, *(f"-D{define}" for define in defines if define)]
    flags += [f"-I{folder or '.'}" for folder in (os.path.dirname(path), *include_folders)]
    if entry:
        flags += ["-e", entry, "--source-entrypoint", "main"]
    failures = []
    for environments in [[target_env]] if target_env else _likely_environments(sources[0]):
        for environment in environments:
            outcome = _run_glslang(sources, stage, environment, flags)
            if isinstance(outcome, Compiled):
                return outcome
            failure = _diagnostic(outcome, text, path)
            if not _NEEDS_NEWER_SPIRV.search(outcome):
                break
        failures.append(failure)
    raise max(failures, key=lambda error: error.line or sys.maxsize)


def _likely_environments(source: Source) -> list[list[str]]:
    is_es = source.profile == "es"
    if source.version < (310 if is_es else 140) or source.profile == "compatibility":
        return [["opengl"]]
    return [_VULKAN, ["opengl"]] if is_es or source.version >= 400 else [["opengl"], _VULKAN]


def _run_glslang(
    sources: list[Source], stage: str, environment: str, flags: list[str]
) -> Compiled | str:
    """The module, or else glslang's log, in which the main source has no file name."""
    if environment == "opengl":
        sources = [upgrade(source, stage) for source in sources]
        flags = [*flags, "--auto-map-locations", "--auto-map-bindings"]
    with tempfile.TemporaryDirectory() as folder:
        inputs = [os.path.join(folder, f"{PREFIX}{index}") for index in range(len(sources))]
        for name, source in zip(inputs, sources, strict=True):
            Path(name).write_text(source.text(), encoding="utf-8")
        module, depfile = Path(folder, PREFIX + "spv"), Path(folder, PREFIX + "d")
        command = ["glslangValidator", "--target-env", environment, *flags]
        command += ["-o", str(module), "--depfile", str(depfile), *inputs]
        try:
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except FileNotFoundError:
            raise NirError(
                "reading GLSL needs the program glslangValidator, which is not on PATH; install "
                "glslang-tools (Debian, Ubuntu), glslang (Homebrew, conda-forge) or the Vulkan SDK"
            ) from None
        if result.returncode == 0 and module.exists():
            includes = [name for name in _prerequisites(depfile) if PREFIX not in name]
            return Compiled(restore_names(module.read_bytes()), includes)
    log = (result.stdout + result.stderr).decode(errors="replace")
    log = re.sub(rf"{re.escape(os.path.join(folder, PREFIX))}\d+", "0", log).replace(PREFIX, "")
    return log if result.returncode > 0 else f"it stopped with status {result.returncode}\n{log}"


def _prerequisites(depfile: Path) -> list[str]:
    words = re.findall(r"(?:\\.|\S)+", os.fsdecode(depfile.read_bytes()))[1:]
    return [os.path.normpath(re.sub(r"\\(.)|\$(\$)", r"\1\2", word)) for word in words]


def _diagnostic(log: str, text: str, path: str) -> NirError:
    """glslang's first error in our form, with the next few as notes."""
    errors = []
    for file, number, token, reason in _ERROR.findall(log):
        if _NOT_AN_ERROR.search(reason):
            continue
        line, is_included = int(number or 0), bool(file) and not file.isdigit()
        excerpt = "" if is_included else "".join(text.split("\n")[line - 1 : line])
        message = f"'{token}': {reason.strip()}" if token.strip() else reason.strip()
        place = os.path.normpath(file) if is_included else path
        errors.append(NirError(message, place, line, max(excerpt.find(token), 0) + 1, excerpt))
    if not errors:
        return NirError(f"glslangValidator failed: {log.strip()}", path)
    if errors[0].line:  # linking then fails too, only because nothing was compiled
        errors = [error for error in errors if error.line]
    errors[0].notes += [str(error) for error in errors[1:_MAX_ERRORS]]
    return errors[0]
