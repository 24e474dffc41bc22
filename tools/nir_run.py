"""nir-run: execute `.nir` or vec4 assembly."""

from __future__ import annotations

import io
import json
import re
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nirkit.ir.errors import NirError, warn
from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.driver.files import (
    display_name,
    read_bytes,
    read_text,
    refuse_to_replace,
    write_output,
)
from nirkit.tools.driver.plugins import load_plugins
from nirkit.tools.driver.usage import UsageError

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader
    from nirkit.ir.exec.run import Result

_PICTURE_SIZE = "256x256"


def _option(name: str, metavar: str, help: str, **limits: Any) -> Any:
    return Option(name, metavar=metavar, help=help, show_default=False, **limits)


@tool(
    "nir-run",
    example="nir-run light.nir -set normal=0,0,1 -set ubo.color=1,0.5,0\n"
    "nir-run sum.nir -set values=data.npy -groups 4 -json\n"
    "nir-run -native clouds.nir -size 1920x1080 -o clouds.png",
)
def main(
    source: flags.Source = "-",
    output: Annotated[
        str, _option("-o", "FILE", "The output; FILE.png is a picture, and FILE.json is JSON.")
    ] = "-",
    assignments: Annotated[
        list[str] | None,
        _option(
            "-set", "NAME=VALUE", "Give an input: numbers, JSON, or a .npy, .png or .bin file."
        ),
    ] = None,
    input_files: Annotated[
        list[str] | None, _option("-input", "FILE.json", "Give inputs by name, from a JSON object.")
    ] = None,
    random: Annotated[
        int | None, _option("-random", "SEED", "Make up the inputs that are not given.")
    ] = None,
    spread: Annotated[
        int, _option("-spread", "0..7", "How bold made-up values are (0).", min=0, max=7)
    ] = 0,
    large: Annotated[
        float, _option("-large", "X", "The large made-up value at -spread 4 (16777216).")
    ] = 2.0**24,
    near: Annotated[
        str, _option("-near", "X[,Y]", "The values to stay near at -spread 6 and 7.")
    ] = "",
    spec_constants: flags.SpecConstants = None,
    entry: flags.Entry = "",
    vertices: Annotated[int, _option("-vertices", "N", "How many vertices (4).", min=1)] = 4,
    size: Annotated[
        str, _option("-size", "WxH", f"How many pixels (2x2; {_PICTURE_SIZE} for a picture).")
    ] = "",
    groups: Annotated[str, _option("-groups", "X[,Y[,Z]]", "How many workgroups (1).")] = "1",
    subgroup_size: Annotated[
        int,
        _option("-subgroup-size", "N", "1, 2, 4 ... 128 (what a dump states, or 32).", min=0),
    ] = 0,
    length: Annotated[
        int, _option("-length", "N", "The length of runtime arrays not given (1024).", min=1)
    ] = 1024,
    steps: Annotated[
        int, _option("-steps", "N", "Give up on a loop after N instructions (1000000).", min=1)
    ] = 1_000_000,
    robust: Annotated[
        bool, Option("-robust", help="Out of range, read 0 and write nothing, with no error.")
    ] = False,
    plugins: flags.Plugins = None,
    native: Annotated[
        bool, Option("-native", help="Compile to machine code and run that, which is far faster.")
    ] = False,
    as_json: Annotated[bool, Option("-json", help="Print the results as JSON.")] = False,
    as_hex: Annotated[bool, Option("-hex", help="Print the bits of each number.")] = False,
) -> None:
    """Execute a shader, and print its outputs and what it wrote to buffers."""
    load_plugins(plugins)
    refuse_to_replace(output, [source])
    is_picture = output.lower().endswith(".png")
    width, height = _counts("-size", size or (_PICTURE_SIZE if is_picture else "2x2"), 2, 2)
    x, y, z = _counts("-groups", groups, 1, 3)
    values: dict[str, Any] = {}
    for path in input_files or ():
        values |= _json_object(path)
    values |= _assigned("-set", assignments)
    spec = _assigned("-spec-const", spec_constants)
    shader = _read(source)

    from nirkit.ir.exec import report
    from nirkit.ir.exec.batch import Settings
    from nirkit.ir.exec.interface.grid import Launch
    from nirkit.ir.exec.interface.inputs import Inputs
    from nirkit.ir.exec.interface.seeds import Seed
    from nirkit.ir.exec.run import run

    seed = None if random is None else Seed(random, spread, large, _near(near))
    inputs = Inputs(values, seed, spec, length)
    launch = Launch(vertices, (width, height), (x, y, z), entry, subgroup_size)
    try:
        if native:
            from nirkit.backend.llvm.run import run_natively

            result = run_natively(shader, inputs, launch, Settings(steps, robust))
        else:
            result = run(shader, inputs, launch, Settings(steps, robust))
    finally:
        if inputs.missing:
            warn(f"using 0 for {', '.join(inputs.missing)}; give values with -set, or -random")
    if result.seeded:
        warn(f"taking {', '.join(sorted(result.seeded))} as seeded functions")
    if is_picture:
        write_output(output, _png(result))
    elif as_json or output.lower().endswith(".json"):
        write_output(output, json.dumps(report.as_data(result)) + "\n")
    else:
        write_output(output, report.as_text(result, as_hex))


def _read(path: str) -> Shader:
    from nirkit.backend.vec4 import is_assembly, load_assembly
    from nirkit.ir.text.parser import parse_shader

    text = read_text(path)
    return (load_assembly if is_assembly(text) else parse_shader)(text, display_name(path))


def _near(text: str) -> tuple[float, ...]:
    try:
        return tuple(0 if word == "0" else _number(word) for word in text.split(",") if word)
    except ValueError:
        raise UsageError(f"-near takes numbers, such as 7,0.5, not '{text}'") from None


def _counts(flag: str, text: str, least: int, most: int) -> list[int]:
    parts = re.split("[x,]", text)
    if not least <= len(parts) <= most or not all(
        re.fullmatch("[1-9][0-9]{0,8}", p) for p in parts
    ):
        example = "512x512" if least == most else "4,4"
        raise UsageError(f"{flag} takes positive numbers, such as {example}, not '{text}'")
    return [*map(int, parts), 1, 1][:most]


def _json_object(path: str) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise NirError(error.msg, display_name(path), error.lineno, error.colno) from None
    if not isinstance(data, dict):
        raise NirError("expected a JSON object, with a value for each name", display_name(path))
    return data


def _assigned(flag: str, assignments: list[str] | None) -> dict[str, Any]:
    found = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"{flag} takes NAME=VALUE, not '{assignment}'")
        found[name] = _value(flag, text)
    return found


def _value(flag: str, text: str) -> Any:
    if text.lower().endswith((".npy", ".png", ".bin")):
        return _file_value(text)
    try:
        if text.lstrip().startswith(("[", "{")):
            return json.loads(text)
        return [_number(word.strip()) for word in text.split(",")]
    except ValueError:
        message = f"{flag} takes numbers, JSON, or a .npy, .png or .bin file, not '{text}'"
        raise UsageError(message) from None


def _number(word: str) -> float:
    if word in ("true", "false"):
        return word == "true"
    # An integer has no negative zero.
    return int(word, 0) if re.fullmatch(r"[+-]?(0x[0-9a-fA-F]+|[1-9][0-9]*)", word) else float(word)


def _file_value(path: str) -> Any:
    import numpy as np

    data, kind = read_bytes(path), path[-4:].lower()
    try:
        if kind == ".png":
            from PIL import Image

            return np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))
        return np.load(io.BytesIO(data), allow_pickle=False) if kind == ".npy" else data
    except (OSError, ValueError, EOFError):
        raise NirError(f"this is not a readable {kind} file", path) from None


def _png(result: Result) -> bytes:
    from PIL import Image

    from nirkit.ir.exec.report import as_picture

    file = io.BytesIO()
    Image.fromarray(as_picture(result)).save(file, "PNG", compress_level=3)
    return file.getvalue()
