"""Carry a phi's value in other phis, of another shape."""

from __future__ import annotations

from collections.abc import Callable

from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.edit.builder import Builder, at_end, at_start


def split_phi(
    phi: Phi,
    take_apart: Callable[[Builder, Instr], list[Instr]],
    put_together: Callable[[Builder, list[Instr]], Instr],
) -> None:
    """Each predecessor takes its value apart, and there is one new phi for each part."""
    pieces: list[Phi] = []
    for src in phi.srcs:
        parts = take_apart(at_end(src.block), src.value)
        pieces = pieces or [Phi(part.bit_size, part.components) for part in parts]
        for piece, part in zip(pieces, parts, strict=True):
            piece.add_incoming(src.block, part)
    values: list[Instr] = []
    for piece in pieces:
        if piece.bit_size == phi.bit_size:
            piece.flags = phi.flags
        phi.block.insert(piece, phi)
        values.append(piece)
    phi.replace_with(put_together(at_start(phi.block), values))
