"""A run's results by name: as readable lines, as JSON's data, or as a picture."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.layout import Shape, repeated
from nirkit.ir.core.types import Struct, array, numeric
from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface.grid import TEAM_STAGES
from nirkit.ir.exec.interface.inputs import display_name
from nirkit.ir.exec.interface.slots import LOCATION, OF_VERTEX, Key, variable_key
from nirkit.ir.exec.numbers.arrays import UNSIGNED, Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.run import Result
from nirkit.ir.exec.storage.memory import Memory

_MAX_NAMED_SCALARS = 1 << 16


@dataclass
class Port:
    """A scalar or vector among the inputs or outputs."""

    name: str
    base: str
    keys: list[Key]


def ports(result: Result, outputs: bool) -> list[Port]:
    """Those that were written, or read. What no variable declares goes by its slot."""
    words = result.outputs if outputs else result.inputs
    wanted = modes.SHADER_OUT if outputs else modes.SHADER_IN | modes.SYSTEM
    wanted |= modes.TASK_PAYLOAD
    declared = []
    for variable in result.shader.variables:
        shape = result.resources.scalars.of(variable) if variable.mode & wanted else None
        if shape is None or shape.size > _MAX_NAMED_SCALARS:
            continue
        anonymous = not variable.name and isinstance(variable.type, Struct)
        for path, start, part in shape.values("" if anonymous else display_name(variable)):
            offsets = part.lane_offsets(start)
            keys = [variable_key(variable, shape, at, result.grid.stage)[0] for at in offsets]
            declared.append(Port(path.lstrip("."), part.base, keys))
    if outputs and result.grid.stage == "geometry":
        declared = [
            Port(f"vertex[{n}].{p.name}", p.base, [(f"{f} of vertex {n}", at) for f, at in p.keys])
            for n in range(result.emitted.max())
            for p in [*declared, Port("ends_primitive", "bool", [("EndPrimitive", 0)])]
        ]
        words = {key: word for key, word in words.items() if " of vertex " in key[0]}
    found = [port for port in declared if any(key in words for key in port.keys)]
    named = {key for port in found for key in port.keys}
    by_slot: dict[str, Port] = {}
    for key in sorted(words.keys() - named):
        family, position = key
        stem, of_vertex, vertex = family.partition(OF_VERTEX)
        name = f"{stem}{position // 4}" if stem == LOCATION or position > 3 else stem
        name += of_vertex + vertex
        read_as = result.resources.inputs.types.get((key, words[key].bits), "uint")
        base = result.output_types.get(key, "uint") if outputs else read_as
        by_slot.setdefault(name, Port(name, base, [])).keys.append(key)
    return found + list(by_slot.values())


def typed(word: Word, base: str) -> Array:
    if base == "bool" or word.bits == 1:
        return np.asarray(word.data != 0)
    return word.floats() if base == "float" else word.integers() if base == "int" else word.data


def show(word: Word | None, base: str, index: int, as_hex: bool = False) -> str:
    """One element, in as few digits as tell it apart; `_` for a lane that nothing touched."""
    if word is None:
        return "_"
    word = Word(word.data[index : index + 1])
    if as_hex and word.bits > 1:
        return f"0x{int(word.data[0]):0{word.bits // 4}x}"
    return str(typed(word, base)[0]).lower()


def bracketed(lanes: list[str]) -> str:
    return lanes[0] if len(lanes) == 1 else f"({', '.join(lanes)})"


def port_line(port: Port, words: dict[Key, Word], invocation: int, as_hex: bool = False) -> str:
    lanes = [show(words.get(key), port.base, invocation, as_hex) for key in port.keys]
    return f"{port.name} = {bracketed(lanes)}"


def invocation_name(result: Result, invocation: int) -> str:
    if result.grid.stage == "fragment":
        y, x = divmod(invocation, result.grid.launch.size[0])
        return f"pixel ({x}, {y})"
    if result.grid.stage in TEAM_STAGES:
        team = "patch" if result.grid.stage == "tess_ctrl" else "workgroup"
        return f"{team} {invocation // result.grid.group_size}"
    return f"{'vertex' if result.grid.stage == 'vertex' else 'invocation'} {invocation}"


def written_buffers(result: Result) -> list[tuple[Memory, Shape]]:
    """The buffers and storage images that were written, each with a shape to read it by."""
    found = []
    for number, memory in sorted(result.resources.heap.buffers.items()):
        if memory.mode != modes.SHARED and memory.widths.any():
            found.append((memory, shape_of(result, number, memory)))
    return found


def shape_of(result: Result, number: int, memory: Memory) -> Shape:
    if memory.shape is not None:
        return memory.shape
    texture = result.resources.texture(number)
    shape = result.resources.bytes.shape(numeric(texture.type.texel.base, 32, 4))
    layers, *sides = texture.levels[0].shape[:4]
    for length in [*sides[::-1][: texture.axes], *[layers] * (layers > 1)]:
        shape = repeated(array(shape.type, length), shape, length, shape.size)
    return shape


def values_in(memory: Memory, shape: Shape, wanted: Array) -> Iterator[tuple[str, int, Shape]]:
    """Each scalar or vector that has one of the `wanted` bytes, which are sorted offsets."""
    pending = [(memory.name, 0, shape)]
    while pending:
        path, start, part = pending.pop()
        if part.type.components:
            offsets = part.lane_offsets(start)
            if offsets[-1] < memory.size and _holds(wanted, offsets, part.type.bit_size // 8 or 4):
                yield path, start, part
        elif part.element is not None and part.stride >= part.element.size:
            end = memory.size if part.unbounded else start + part.size
            inside = wanted[np.searchsorted(wanted, start) : np.searchsorted(wanted, end)]
            for index in np.unique((inside - start) // part.stride)[::-1].tolist():
                pending.append((f"{path}[{index}]", start + index * part.stride, part.element))
        else:
            pending += [(path + step, start + at, inner) for step, at, inner in part.parts()][::-1]


def _holds(wanted: Array, offsets: list[int], size: int) -> bool:
    return bool(
        (np.searchsorted(wanted, offsets) < np.searchsorted(wanted, np.add(offsets, size))).any()
    )


def lanes_at(data: Array, start: int, shape: Shape) -> Word:
    """The lanes of a scalar or vector, as the elements of a word."""
    size = shape.type.bit_size // 8 or 4
    places = np.array(shape.lane_offsets(start))[:, None] + np.arange(size)
    return Word(data[places].view(UNSIGNED[size * 8]).ravel())


def show_at(data: Array, start: int, shape: Shape, as_hex: bool = False) -> str:
    word = lanes_at(data, start, shape)
    return bracketed([show(word, shape.base, lane, as_hex) for lane in range(len(word.data))])


def as_text(result: Result, as_hex: bool = False) -> str:
    """Each invocation's outputs, then whatever was written to buffers."""
    lines, outputs = [], ports(result, outputs=True)
    step = result.grid.group_size if result.grid.stage in TEAM_STAGES else 1
    for invocation in range(0, result.grid.count if outputs or result.discarded.any() else 0, step):
        lines.append(f"{invocation_name(result, invocation)}:")
        if result.discarded[invocation]:
            lines.append("  discarded")
            continue
        unsent = f"vertex[{result.emitted[invocation]}]."
        for port in outputs:
            if port.name.startswith(unsent) and result.grid.stage == "geometry":
                break
            lines.append(f"  {port_line(port, result.outputs, invocation, as_hex)}")
    for memory, shape in written_buffers(result):
        # Nothing says what the words of an undeclared buffer are.
        in_hex = as_hex or memory.untyped
        for path, start, part in values_in(memory, shape, np.flatnonzero(memory.widths)):
            lines.append(f"{path} = {show_at(memory.data, start, part, in_hex)}")
    return "".join(f"{_printable(line)}\n" for line in lines)


def _printable(line: str) -> str:
    """A name may hold anything, such as a line break or a terminal's escape."""
    return line if line.isprintable() else line.encode("unicode_escape").decode()


def as_data(result: Result) -> dict[str, Any]:
    """Lists and mappings that `-input` would take back. NaN and infinity are strings."""
    outputs = {}
    for port in ports(result, outputs=True):
        unwritten = [None] * result.grid.count
        words = [result.outputs.get(key) for key in port.keys]
        lanes = [unwritten if word is None else _plain(typed(word, port.base)) for word in words]
        values = lanes[0] if len(lanes) == 1 else list(map(list, zip(*lanes, strict=True)))
        outputs[port.name] = [
            None if gone else v for v, gone in zip(values, result.discarded, strict=True)
        ]
    buffers = {memory.name: _nested(memory, 0, shape) for memory, shape in written_buffers(result)}
    return {"outputs": outputs, "buffers": buffers}


def _plain(numbers: Array) -> list[Any]:
    values = numbers.tolist()
    return [v if math.isfinite(v) else str(v) for v in values]


def _nested(memory: Memory, start: int, shape: Shape) -> Any:
    if shape.type.components:
        if shape.lane_offsets(start)[-1] >= memory.size:
            return None
        lanes = _plain(
            typed(lanes_at(memory.data, start, shape), "uint" if memory.untyped else shape.base)
        )
        return lanes if len(lanes) > 1 else lanes[0]
    if shape.element is None:
        return {step[1:]: _nested(memory, start + at, part) for step, at, part in shape.parts()}
    length = (memory.size - start) // shape.stride if shape.unbounded else shape.length
    return [_nested(memory, start + index * shape.stride, shape.element) for index in range(length)]


def as_picture(result: Result) -> Array:
    """[y, x, RGBA] bytes: a fragment shader's first colour, or else the first image written."""
    colours = [port for port in ports(result, outputs=True) if port.keys[0][0] == LOCATION]
    if result.grid.stage == "fragment" and colours:
        port = min(colours, key=lambda port: port.keys[0])
        pixels = np.zeros((result.grid.count, 4))
        pixels[:, 3] = 1
        for channel, key in enumerate(port.keys[:4]):
            if key in result.outputs:
                pixels[:, channel] = typed(result.outputs[key], port.base)
                pixels[:, channel] /= 1 if port.base == "float" else 255
        pixels[result.discarded] = 0
        return _as_bytes(pixels.reshape(*result.grid.launch.size[::-1], 4))
    for number, memory in sorted(result.resources.heap.buffers.items()):
        if memory.mode == modes.IMAGE and memory.widths.any():
            texels = result.resources.texture(number).levels[0]
            pixels = memory.data[: memory.size].view(texels.dtype).reshape(texels.shape)[0, 0]
            return _as_bytes(pixels if texels.dtype.kind == "f" else pixels / 255)
    if result.grid.stage == "fragment" and result.discarded.all():
        return np.zeros((*result.grid.launch.size[::-1], 4), np.uint8)
    raise NirError("there is no picture: the shader wrote neither a colour output nor an image")


def _as_bytes(pixels: Array) -> Array:
    return np.asarray(np.rint(np.clip(np.nan_to_num(pixels), 0, 1) * 255), np.uint8)
