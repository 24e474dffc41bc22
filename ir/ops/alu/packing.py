"""Packing lanes into one word, and back. The first lane takes the lowest bits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from nirkit.ir.ops.alu.define import define, opcode
from nirkit.ir.ops.alu.floating import fround_even, fsat, fsat_signed
from nirkit.ir.ops.domain import Bits, Float


def _join(lanes: Sequence[Bits], bits: int) -> Bits:
    """Each lane is cut to its share of the word, so a negative one cannot flood the others."""
    share = bits // len(lanes)
    word = lanes[0].resize(share).resize(bits)
    for index in range(1, len(lanes)):
        word = word | (lanes[index].resize(share).resize(bits) << index * share)
    return word


def _join_sources(*lanes: Bits) -> Bits:
    return _join(lanes, lanes[0].bits * len(lanes))


def _part(word: Bits, index: int, count: int) -> Bits:
    share = word.bits // count
    return (word >> index * share).resize(share)


def _split(word: Bits, count: int) -> list[Bits]:
    return [_part(word, index, count) for index in range(count)]


for _bits, _count in ((64, 2), (64, 4), (32, 2), (32, 4)):
    _lane, _word = f"uint{_bits // _count}", f"uint{_bits}"
    _name = f"pack_{_bits}_{_count}x{_bits // _count}"
    _doc = "The lanes side by side, x lowest."
    define(_name, f"{_lane}x{_count} -> {_word}x1", partial(_join, bits=_bits), _doc)
    _doc = "The parts of the word, lowest first."
    define("un" + _name, f"{_word}x1 -> {_lane}x{_count}", partial(_split, count=_count), _doc)
    if _name != "pack_64_4x16":
        _doc = "The sources side by side, the first lowest."
        define(_name + "_split", f"{', '.join([_lane] * _count)} -> {_word}", _join_sources, _doc)
    if _count == 2:
        for _index, _doc in enumerate(("The low half.", "The high half.")):
            _half = partial(_part, index=_index, count=2)
            define(f"un{_name}_split_{'xy'[_index]}", f"{_word} -> {_lane}", _half, _doc)

for _count in (2, 4):
    define(
        f"pack_uvec{_count}_to_uint",
        f"uint32x{_count} -> uint32x1",
        partial(_join, bits=32),
        f"The low {32 // _count} bits of each lane side by side, x lowest.",
    )


def _define_normalized(count: int, signed: bool) -> None:
    share = 32 // count
    scale = float((1 << (share - signed)) - 1)
    name = f"pack_{'s' if signed else 'u'}norm_{count}x{share}"
    clamp, low = (fsat_signed, -1) if signed else (fsat, 0)

    def pack(lanes: Sequence[Float]) -> Bits:
        return _join([fround_even(clamp(c) * scale).to_integer(32, signed) for c in lanes], 32)

    def unpack(word: Bits) -> list[Float]:
        lanes = [part.to_float(32, signed) / scale for part in _split(word, count)]
        return [fsat_signed(lane) for lane in lanes] if signed else lanes

    doc = f"round(clamp(c, {low}, 1) * {scale:.0f}) for each lane, ties to even, x lowest."
    define(name, f"float32x{count} -> uint32x1", pack, doc, approximate=True)
    doc = f"Each part divided by {scale:.0f}, within {low}..1, lowest first."
    define("un" + name, f"uint32x1 -> float32x{count}", unpack, doc, approximate=True)


for _count in (2, 4):
    _define_normalized(_count, signed=False)
    _define_normalized(_count, signed=True)


@opcode("float32, float32 -> uint32", approximate=True)
def pack_half_2x16_split(low: Float, high: Float) -> Bits:
    """The nearest halves side by side. Hardware may round toward zero."""
    return _join_sources(low.resize(16).as_bits(), high.resize(16).as_bits())


@opcode("float32, float32 -> uint32")
def pack_half_2x16_rtz_split(low: Float, high: Float) -> Bits:
    """Two halves, rounded toward zero, side by side."""
    return _join([lane.resize(16, toward_zero=True).as_bits() for lane in (low, high)], 32)


@opcode("float32x2 -> uint32x1", approximate=True)
def pack_half_2x16(lanes: Sequence[Float]) -> Bits:
    """The nearest halves side by side, x lowest. Hardware may round toward zero."""
    return pack_half_2x16_split(lanes[0], lanes[1])


@opcode("uint32 -> float32")
def unpack_half_2x16_split_x(word: Bits) -> Float:
    """The half in the low 16 bits."""
    return _part(word, 0, 2).as_float().resize(32)


@opcode("uint32 -> float32")
def unpack_half_2x16_split_y(word: Bits) -> Float:
    """The half in the high 16 bits."""
    return _part(word, 1, 2).as_float().resize(32)


@opcode("uint32x1 -> float32x2")
def unpack_half_2x16(word: Bits) -> list[Float]:
    """Both halves, lowest first."""
    return [unpack_half_2x16_split_x(word), unpack_half_2x16_split_y(word)]
