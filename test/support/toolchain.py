"""Khronos's programs, for making and checking the SPIR-V that tests use."""

import functools
import subprocess
import tempfile
from pathlib import Path


def _run(command, given=b""):
    result = subprocess.run(command, input=given, capture_output=True)
    said = (result.stdout + result.stderr).decode(errors="replace")
    assert result.returncode == 0, f"{command[0]} failed:\n{said}"
    return result.stdout


@functools.cache
def compile_glsl(source, stage="comp", env="vulkan1.1", flags=()):
    """The SPIR-V of a GLSL text; `env` may also be `opengl`, and `flags` is a tuple."""
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, f"shader.{stage}"), Path(folder, "shader.spv")
        path.write_text(source)
        _run(["glslangValidator", "--target-env", env, *flags, "-o", output, path])
        return output.read_bytes()


def assemble(text, env="vulkan1.1"):
    return _run(["spirv-as", "--target-env", env, "-o", "-", "-"], text.encode())


def disassemble(module):
    return _run(["spirv-dis", "--no-color", "-"], module).decode()


def validate(module, env="vulkan1.1"):
    """Fail the test, with spirv-val's reason, unless `module` is valid."""
    _run(["spirv-val", "--target-env", env, "-"], module)


def build(path, env="vulkan1.2"):
    """The SPIR-V of a file of assembly, or of GLSL whose suffix is its stage."""
    text, suffix = path.read_text(), path.suffix[1:]
    return assemble(text, env) if suffix == "spvasm" else compile_glsl(text, suffix, env)
