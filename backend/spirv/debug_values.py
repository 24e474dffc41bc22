"""Which IDs show a debug record. It may use only those that the code has made for itself."""

from __future__ import annotations

from nirkit.backend.spirv.values import Code
from nirkit.ir.core.graph import Block, Instr, Record, Watch
from nirkit.ir.core.instructions import Const, Undef
from nirkit.ir.core.types import UINT, Numeric, Type, numeric
from nirkit.ir.edit.dominance import dominates


class Shown:
    """The part at `path` has the value `id`. A constant may be shown anywhere."""

    def __init__(self, path: tuple[int, ...], id: int, is_constant: bool) -> None:
        self.path = path
        self.id = id
        self.is_constant = is_constant


def has_type(code: Code, type: Type | None) -> bool:
    """Whether the module may have constants of it."""
    if not isinstance(type, Numeric) or type.components > 4:
        return False
    return type.bit_size in (1, 32) or code.module.features.computes(type.base, type.bit_size)


def unknown_value(code: Code, type: Type | None) -> int:
    return code.module.undefined(type if type is not None and has_type(code, type) else UINT)


def live_value(code: Code, watch: Watch, block: Block) -> Instr | None:
    """What it watches, if that is computed by the end of `block` on every path."""
    value = watch.value
    if value is None or isinstance(value, Undef) or watch.lane >= value.components:
        return None
    if not 0 <= value.mark < len(code.instrs) or code.instrs[value.mark] is not value:
        return None
    return value if dominates(value.block, block) else None


def shown_parts(code: Code, record: Record, block: Block) -> list[Shown]:
    """The whole if there is an ID for it, or else the lanes that have one. `block` has ended."""
    type, path = record.type, record.path
    if not isinstance(type, Numeric) or not has_type(code, type):
        return []
    if len(record.lanes) != type.components:
        return []
    whole = _shown(code, path, record.lanes, type, block)
    if whole is not None or type.components == 1:
        return [] if whole is None else [whole]
    scalar = numeric(type.base, type.bit_size)
    lanes = [_shown(code, (*path, i), [w], scalar, block) for i, w in enumerate(record.lanes)]
    return [each for each in lanes if each is not None]


def shown_matrix(code: Code, columns: list[Record], block: Block) -> int:
    """The matrix that has just these columns; 0 if the code has none."""
    values: list[Instr] = []
    for index, record in enumerate(columns):
        lanes = [] if record.type is None else _lanes(code, record.lanes, record.type, block)
        value = code.whole_value(lanes) if lanes and record.path == (index,) else None
        if value is None or record.variable != columns[0].variable:
            return 0
        values.append(value)
    first = code.columns.get(values[0])
    return code.matrices.get(values[0], 0) if first is not None and first.matrix == values else 0


def _shown(
    code: Code, path: tuple[int, ...], watches: list[Watch], type: Numeric, block: Block
) -> Shown | None:
    bits: list[int] = []
    for watch in watches:
        constant = watch.value
        if isinstance(constant, Const) and constant.bit_size == type.bit_size:
            bits += constant.values[watch.lane : watch.lane + 1]
    if len(bits) == len(watches):
        return Shown(path, code.module.vector(type, bits), True)
    lanes = _lanes(code, watches, type, block)
    if not lanes:
        return None
    value = code.whole_value(lanes)
    # The debugger takes the signedness from the variable.
    for base in (type.base, "int", "uint") if type.base in ("int", "uint") else (type.base,):
        alike = numeric(base, type.bit_size, type.components)
        if value is not None and code.types[value.mark] is alike:
            id = code.ids[value.mark] or code.recall_column(value)
        else:
            id = code.recall((code.module.type(alike), *lanes))
        if id:
            return Shown(path, id, False)
    return None


def _lanes(code: Code, watches: list[Watch], type: Type, block: Block) -> list[int]:
    """As `Code` numbers them; none unless all are there."""
    lanes: list[int] = []
    for watch in watches:
        value = live_value(code, watch, block)
        if value is None or value.bit_size != type.bit_size:
            return []
        moved = code.moved.get(value)
        lanes.append(value.mark << 4 | watch.lane if moved is None else moved[watch.lane])
    return lanes
