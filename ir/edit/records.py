"""Keep debug records true across the edits that do not simply carry them along."""

from __future__ import annotations

from nirkit.ir.core.debug import Home, SourceVariable
from nirkit.ir.core.graph import Block, Instr, Lanes, Record
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Type


def take_records(blocks: list[Block]) -> list[Record]:
    """Remove the records of these blocks, and return them in order."""
    found: list[Record] = []
    for block in blocks:
        if block.records is not None:
            found += block.records
            block.records = None
        instr = block.first
        while instr is not None:
            if instr.records is not None:
                found += instr.records
                instr.records = None
            instr = instr.next
    return found


def block_records(block: Block) -> list[Record]:
    found = list(block.records or [])
    for instr in block.instructions():
        found += instr.records or []
    return found


def unavailable(records: list[Record]) -> list[Record]:
    """Records which say that whatever these assign is no longer known."""
    parts = {(each.variable, each.path): each.type for each in records if not each.declares}
    return [Record(variable, path, type) for (variable, path), type in parts.items()]


def prepend_records(block: Block, records: list[Record]) -> None:
    if records:
        block.records = records + (block.records or [])


def speculate_records(arms: list[Block]) -> None:
    """The arms are about to run whatever their condition, so their assignments may not happen.

    A variable that an arm declares is seen only there, so it keeps its values.
    """
    lost: list[Record] = []
    for arm in arms:
        records = block_records(arm)
        if records:
            own = {record.variable for record in records if record.declares}
            lost += [record for record in records if record.variable not in own]
            arm.records = _only(arm.records, own)
            for instr in arm.instructions():
                instr.records = _only(instr.records, own)
    if lost:
        prepend_records(arms[0], unavailable(lost))


def _only(records: list[Record] | None, variables: set[SourceVariable]) -> list[Record] | None:
    return [record for record in records or [] if record.variable in variables] or None


def follow_lanes(old: Instr, new: Lanes) -> None:
    """The records that show `old` now show `new`, which has a lane for each of its lanes."""
    for watch in old.take_watches():
        watch.bind(new.value, new.swizzle[watch.lane])


def repeat_records(phi: Instr, later: Instr) -> None:
    """Show again what is shown of a phi that is about to go, where `later` gets its value back."""
    seen: set[SourceVariable] = set()
    for record in reversed(block_records(phi.block)):
        if record.variable not in seen and all([each.value is phi for each in record.lanes]):
            again = Record(record.variable, record.path, record.type)
            again.showing(later, tuple([each.lane for each in record.lanes]))
            if again.lanes:
                later.block.add_records([again], later)
        seen.add(record.variable)


def homes_through(pointer: Instr, function: Function, type: Type) -> tuple[Home, ...]:
    """For a local that takes over from a pointer parameter: the variables that lived there."""
    homes: list[Home] = []
    for block in [] if pointer.watches is None else function.blocks():
        for record in block_records(block):
            if record.declares and record.lanes and record.lanes[0].value is pointer:
                record.lanes = []
                homes.append(Home(record.variable, type))
    return tuple(homes)


def forget_chain(changed: Instr, root: Instr) -> None:
    """`changed` and its sole users, up to but not `root`, are about to compute something else."""
    while changed is not root:
        if changed.watches is not None:
            keep_watched_lanes(changed, (), False)
        if changed.first_use is None:
            return
        changed = changed.first_use.user


def keep_watched_lanes(value: Instr, kept: tuple[int, ...], renumber: bool) -> None:
    """The other lanes become unavailable. With `renumber`, these close up."""
    for watch in value.take_watches():
        if watch.lane in kept:
            watch.bind(value, kept.index(watch.lane) if renumber else watch.lane)
        else:
            watch.value = None
