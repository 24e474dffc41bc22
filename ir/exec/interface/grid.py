"""Which invocations there are, and the built-in inputs that follow from that."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Final

import numpy as np

from nirkit.ir.core.shader import EntryPoint, Shader
from nirkit.ir.core.types import Word
from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface.symbols import Symbols
from nirkit.ir.exec.numbers.arrays import Array

MAX_INVOCATIONS: Final = 1 << 24
# So many run together: enough to hide Python's cost, and few enough to stay in the cache.
_BATCH: Final = 1 << 14
_WORKGROUP_SIZE_BUILTIN: Final = 25
# In these, a workgroup or a patch's invocations are a team, which shares its outputs.
TEAM_STAGES: Final = ("tess_ctrl", "task", "mesh")
WORKGROUP_STAGES: Final = ("compute", "task", "mesh")
SUBGROUP_SIZES: Final = (1, 2, 4, 8, 16, 32, 64, 128)
_DEFAULT_SUBGROUP_SIZE: Final = 32
# For each mask, whether a member's bit is set in the mask of an invocation.
_MASKS: Final = {
    "SubgroupEqMask": np.equal,
    "SubgroupGeMask": np.greater_equal,
    "SubgroupGtMask": np.greater,
    "SubgroupLeMask": np.less_equal,
    "SubgroupLtMask": np.less,
}


@dataclass(frozen=True)
class Launch:
    """How much to run: vertices, pixels or workgroups, whichever the stage has."""

    vertices: int = 4
    size: tuple[int, int] = (2, 2)
    groups: tuple[int, int, int] = (1, 1, 1)
    entry: str = ""
    subgroup_size: int = 0  # 0 is the size that the shader states, or else 32


class Grid:
    """Invocations by position. Fragments come in quads, padded to an even width and height."""

    def __init__(self, shader: Shader, entry: EntryPoint, launch: Launch, symbols: Symbols) -> None:
        self.stage = entry.stage
        self.launch = launch
        self.local_size = (1, 1, 1)
        self.count = self.positions = launch.vertices
        if self.stage == "fragment":
            width, height = launch.size
            self.count, self.positions = width * height, _even(width) * _even(height)
        elif self.stage == "tess_ctrl":
            self.local_size = local_size(shader, entry, symbols)
            team = max(self.local_size[0], 1)
            self.count = self.positions = math.ceil(launch.vertices / team) * self.local_size[0]
        elif self.stage in WORKGROUP_STAGES:
            self.local_size = local_size(shader, entry, symbols)
            self.count = self.positions = math.prod(self.local_size) * math.prod(launch.groups)
        self.group_size = math.prod(self.local_size)
        self.subgroup_size = launch.subgroup_size or _subgroup_size(shader)
        if self.subgroup_size not in SUBGROUP_SIZES:
            raise NirError(f"a subgroup's size is a power of two to 128, not {self.subgroup_size}")
        if not 0 < self.count <= MAX_INVOCATIONS:
            raise NirError(f"a run has 1 to {MAX_INVOCATIONS:,} invocations, not {self.count:,}")

    def batches(self) -> list[Array]:
        """The positions, split between whole quads and workgroups."""
        step = max(_BATCH // self.group_size, 1) * self.group_size
        ends = range(0, self.positions, step)
        return [np.arange(start, min(start + step, self.positions)) for start in ends]

    def _pixels(self, positions: Array) -> tuple[Array, Array]:
        row, column = np.divmod(positions // 4, _even(self.launch.size[0]) // 2)
        return 2 * column + (positions & 1), 2 * row + (positions >> 1 & 1)

    def ids(self, positions: Array) -> tuple[Array, Array]:
        """Each invocation's number, and whether it is only padding. Pixels go row by row."""
        if self.stage != "fragment":
            return positions, np.zeros(len(positions), bool)
        (x, y), (width, height) = self._pixels(positions), self.launch.size
        ids = np.minimum(y, height - 1) * width + np.minimum(x, width - 1)
        return ids, (x >= width) | (y >= height)

    def picture_coordinate(self, positions: Array, lane: int) -> Array:
        """(u, v, 0, 1), with u and v running from 0 to 1 across the picture."""
        if lane < 2:
            return (self._pixels(positions)[lane] + 0.5) / self.launch.size[lane]
        return np.array([lane - 2.0])

    def place_in_subgroup(self, positions: Array) -> tuple[Array, Array]:
        """Each one's number in its subgroup, and its subgroup's size: none spans workgroups."""
        size = self.subgroup_size
        if self.stage not in WORKGROUP_STAGES:
            return positions % size, np.array([size])
        local = positions % self.group_size
        return local % size, np.minimum(size, self.group_size - local // size * size)

    def _subgroup_builtin(self, name: str, lane: int, positions: Array) -> Array | None:
        size, own = self.subgroup_size, self.place_in_subgroup(positions)[0]
        if name in _MASKS:
            # From this lane on, so that it serves for one 64-bit lane as well as four of 32.
            members = np.arange(32 * lane, min(32 * lane + 64, size))
            bits = _MASKS[name](members, own[:, None]).astype(np.uint64)
            return np.asarray((bits << np.arange(len(members), dtype=np.uint64)).sum(axis=1))
        return {
            "SubgroupSize": np.array([size]),
            "SubgroupLocalInvocationId": own,
            "SubgroupId": positions % self.group_size // size,
            "NumSubgroups": np.array([math.ceil(self.group_size / size)]),
        }.get(name)

    def builtin(self, name: str, lane: int, positions: Array) -> Array | None:
        """None for one that the grid does not decide."""
        group, local = np.divmod(positions, self.group_size)
        if "Subgroup" in name:
            return self._subgroup_builtin(name.removesuffix("KHR"), lane, positions)
        if name == "VertexIndex":
            return positions
        if name in ("BaseVertex", "BaseInstance"):
            return np.zeros(1, int)
        if name == "FragCoord" and lane < 2:
            return self._pixels(positions)[lane] + 0.5
        if name == "HelperInvocation":
            return self.ids(positions)[1]
        if name == "LocalInvocationIndex" or (name, self.stage) == ("InvocationId", "tess_ctrl"):
            return np.asarray(local)
        if name in ("WorkgroupSize", "NumWorkgroups"):
            is_size = name == "WorkgroupSize"
            return np.array([(self.local_size if is_size else self.launch.groups)[lane]])
        if name in ("LocalInvocationId", "WorkgroupId", "GlobalInvocationId"):
            local_id = np.unravel_index(local, self.local_size, order="F")[lane]
            group_id = np.unravel_index(group, self.launch.groups, order="F")[lane]
            global_id = group_id * self.local_size[lane] + local_id
            return {"LocalInvocationId": local_id, "WorkgroupId": group_id}.get(name, global_id)
        return None


def _even(number: int) -> int:
    return number + number % 2


def _subgroup_size(shader: Shader) -> int:
    """Mesa states a range of sizes, or in older releases one number that is a size from 4 on."""
    keys = ("min_subgroup_size", "max_subgroup_size", "subgroup_size")
    texts = [shader.info.get(key, "") for key in keys]
    least, most, fixed = [int(text[:9]) if text.isdecimal() else 0 for text in texts]
    return fixed if fixed >= 4 else min(max(least, _DEFAULT_SUBGROUP_SIZE), most or 128)


def local_size(shader: Shader, entry: EntryPoint, symbols: Symbols) -> tuple[int, int, int]:
    is_patch = entry.stage == "tess_ctrl"
    stated = shader.info.get("tcs_vertices_out" if is_patch else "workgroup_size", "")
    size = [int(n) for n in re.findall(r"\d+", stated)]
    for mode in entry.modes:
        if mode.name in (("OutputVertices",) if is_patch else ("LocalSize", "LocalSizeId")):
            size = [symbols.number(operand) for operand in mode.operands]
    for symbol in shader.symbols:
        for decoration in symbol.decorations:
            which = decoration.operands[0] if decoration.name == "BuiltIn" else None
            if isinstance(which, Word) and which.value == _WORKGROUP_SIZE_BUILTIN:
                size = list(symbols.lanes(symbol))
    x, y, z = (*size, 1, 1, 1)[:3]
    return x, y, z
