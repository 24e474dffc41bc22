"""The skeleton of a function: SSA values with use lists, in blocks, in a tree of constructs.

An instruction is its own value. Instructions, uses and blocks are all intrusive linked lists, so
that every edit takes constant time. `constructs.py` has the kinds of construct.

Debug records hang between the instructions and watch values, but are in neither kind of list: no
pass meets them, so they cannot change the code.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.debug import SourceVariable
from nirkit.ir.core.flags import EXACT, NO_FLAGS, Flags
from nirkit.ir.core.types import Type

IDENTITY: Final[list[tuple[int, ...]]] = [tuple(range(lanes)) for lanes in range(17)]
LANE_COUNTS: Final = (1, 2, 3, 4, 5, 8, 16)
BIT_SIZES: Final = (1, 8, 16, 32, 64)
_BY_ALL: Final = 0xFF


class Lanes:
    """Some lanes of a value, in some order: `%v.zyx`."""

    def __init__(self, value: Instr, swizzle: tuple[int, ...]) -> None:
        self.value = value
        self.swizzle = swizzle

    def is_whole(self) -> bool:
        return self.swizzle == IDENTITY[self.value.components]

    def select(self, swizzle: tuple[int, ...]) -> tuple[int, ...]:
        """The lanes of the value that a further swizzle of these lanes reads."""
        own = self.swizzle
        return tuple([own[lane] for lane in swizzle])


class Src(Lanes):
    """One use of a value. The swizzle has one entry for each lane read.

    Only an ALU instruction may read anything but the whole value.
    """

    def __init__(self, user: Instr, value: Instr, swizzle: tuple[int, ...]) -> None:
        self.value = value
        self.swizzle = swizzle
        self.user = user
        self.pred: Block | None = None  # in a phi, the block that this value comes from
        self.prev_use: Src | None = None
        first = value.first_use
        self.next_use: Src | None = first
        if first is not None:
            first.prev_use = self
        value.first_use = self

    @property
    def block(self) -> Block:
        """Where the value is needed: a phi needs it at the end of the predecessor."""
        return self.pred if self.pred is not None else self.user.block

    def set(self, value: Instr, swizzle: tuple[int, ...] | None = None) -> None:
        """Read another value, through the same swizzle unless one is given."""
        self.unlink()
        self.value = value
        self.user.unseen = _BY_ALL
        if swizzle is not None:
            self.swizzle = swizzle
        first = value.first_use
        self.next_use = first
        if first is not None:
            first.prev_use = self
        value.first_use = self

    def unlink(self) -> None:
        before, after = self.prev_use, self.next_use
        if before is None:
            self.value.first_use = after
        else:
            before.next_use = after
        if after is not None:
            after.prev_use = before
        self.prev_use = self.next_use = None
        if self.value.has_one_use():  # which lets a pass rewrite it together with its user
            self.value.unseen = _BY_ALL


class Watch:
    """A weak use of one lane: it follows `replace_uses`, and keeps nothing alive.

    The lane is unavailable if `value` is None, or has been removed and is not a constant.
    """

    def __init__(self, value: Instr | None, lane: int) -> None:
        self.value: Instr | None = None
        self.lane = lane
        if value is not None:
            self.bind(value, lane)

    def bind(self, value: Instr, lane: int) -> None:
        """Moves come and go, so it looks through them."""
        copied = value.copied_lane(lane)
        while copied is not None:
            value, lane = copied
            copied = value.copied_lane(lane)
        self.value, self.lane = value, lane
        if value.watches is None:
            value.watches = []
        value.watches.append(self)


class Record:
    """From here on, the part of `variable` at `path` has these `lanes`; with none, it is unknown.

    One that `declares` says instead that the variable begins here. It lives in the `Variable` that
    is its home, or where its one lane points if it has one.
    """

    def __init__(self, variable: SourceVariable, path: tuple[int, ...], type: Type | None) -> None:
        self.variable = variable
        self.path = path
        self.type = type  # of the part, if that is a scalar or vector
        self.lanes: list[Watch] = []
        self.declares = False

    def showing(self, value: Instr, lanes: tuple[int, ...]) -> Record:
        self.lanes = [Watch(value, lane) for lane in lanes]
        return self


class Instr:
    """An instruction, and the value that it defines unless `components` is 0."""

    def __init__(self, bit_size: int, components: int) -> None:
        self.bit_size = bit_size
        self.components = components
        self.srcs: list[Src] = []
        self.first_use: Src | None = None
        self.block: Block = NOWHERE
        self.prev: Instr | None = None
        self.next: Instr | None = None
        self.flags: Flags = NO_FLAGS
        self.name = ""  # a hint, as in `%uv`; it need not be unique
        self.line = 0  # in the .nir text that it was read from
        self.mark = 0  # scratch: a pass writes it before it reads it
        self.unseen = _BY_ALL  # by which passes, since it last changed; see `analysis/changes.py`
        self.records: list[Record] | None = None  # those between it and the next instruction
        self.watches: list[Watch] | None = None

    @property
    def exact(self) -> bool:
        return self.flags.bits & EXACT != 0

    @property
    def removed(self) -> bool:
        return self.block is NOWHERE

    def blank_copy(self) -> Instr:
        """The same operation with no sources. `Cloner` does the rest."""
        raise NotImplementedError

    def copied_lane(self, lane: int) -> tuple[Instr, int] | None:
        """The value and lane that this lane is a copy of, if this is a move."""
        return None

    def note_change(self) -> None:
        """After an edit in place, such as of a swizzle, which no method here has seen."""
        self.unseen = _BY_ALL

    def take_watches(self) -> list[Watch]:
        """For the caller to bind again."""
        watches, self.watches = self.watches, None
        return watches or []

    def add_src(self, value: Instr, swizzle: tuple[int, ...] | None = None) -> Src:
        src = Src(self, value, IDENTITY[value.components] if swizzle is None else swizzle)
        self.srcs.append(src)
        self.unseen = _BY_ALL
        return src

    def remove_src(self, src: Src) -> None:
        src.unlink()
        self.srcs.remove(src)

    def clear_srcs(self) -> None:
        for src in self.srcs:
            src.unlink()
        self.srcs = []

    def uses(self) -> list[Src]:
        """A snapshot, so the caller may edit them."""
        found: list[Src] = []
        use = self.first_use
        while use is not None:
            found.append(use)
            use = use.next_use
        return found

    def has_one_use(self) -> bool:
        return self.first_use is not None and self.first_use.next_use is None

    def replace_uses(self, value: Instr) -> None:
        """Make every user read `value`, which has the same shape."""
        assert value is not self
        use = self.first_use
        while use is not None:
            use.set(value)
            use = self.first_use
        if self.watches is not None:
            for watch in self.take_watches():
                watch.bind(value, watch.lane)

    def detach(self) -> None:
        """Leave the block but keep the sources, so as to be inserted elsewhere. Records stay."""
        before, after = self.prev, self.next
        if self.records is not None:
            self.block.add_records(self.records, before)
            self.records = None
        if before is None:
            self.block.first = after
        else:
            before.next = after
        if after is None:
            self.block.last = before
        else:
            after.prev = before
        self.prev = self.next = None
        self.block = NOWHERE

    def remove(self) -> None:
        self.detach()
        self.clear_srcs()

    def erase(self) -> None:
        """Remove a write whose absence a debugger cannot see: it is redone, or has no effect."""
        self.detach()
        self.clear_srcs()

    def replace_with(self, value: Instr) -> None:
        self.replace_uses(value)
        self.remove()


class Phi(Instr):
    """One source for each predecessor, reachable or not."""

    def __init__(self, bit_size: int, components: int) -> None:
        super().__init__(bit_size, components)
        # Where each predecessor's source is in `srcs`: a loop may have thousands of breaks.
        self._positions: dict[Block, int] = {}

    def add_incoming(self, pred: Block, value: Instr) -> None:
        self._positions[pred] = len(self.srcs)
        self.add_src(value).pred = pred

    def incoming(self, pred: Block) -> Src | None:
        position = self._positions.get(pred, -1)
        return None if position < 0 else self.srcs[position]

    def remove_incoming(self, pred: Block) -> None:
        """Drop any source from `pred`. The last source takes its place."""
        position = self._positions.pop(pred, -1)
        if position >= 0:
            self.srcs[position].unlink()
            last = self.srcs.pop()
            if position < len(self.srcs):
                self.srcs[position] = last
                self._positions[last.block] = position

    def rename_incoming(self, old: Block, new: Block) -> None:
        position = self._positions.pop(old, -1)
        if position >= 0:
            self._positions[new] = position
            self.srcs[position].pred = new

    def clear_srcs(self) -> None:
        super().clear_srcs()
        self._positions.clear()

    def blank_copy(self) -> Instr:
        return Phi(self.bit_size, self.components)


class Jump(Instr):
    """Ends its block, which is then the last of its body.

    `kind` is "break", "continue", "return", "halt" (the invocation ends) or "unreachable". In a
    function with a scalar or vector result, a return has that as its source.

    The `target` of a continue is its innermost loop. That of a break is its innermost loop, or its
    innermost switch if no loop is nearer. These are the exits that SPIR-V allows.
    """

    def __init__(self, kind: str, target: Construct | None = None) -> None:
        super().__init__(0, 0)
        self.kind = kind
        self.target = target

    def blank_copy(self) -> Instr:
        return Jump(self.kind, self.target)


class Branch(Instr):
    """A choice's use of its value. Its `block` is the one before that, but it is in no list."""

    def __init__(self) -> None:
        super().__init__(0, 0)


class Block:
    """Straight-line code between two constructs."""

    parent: Body

    def __init__(self) -> None:
        self.first: Instr | None = None
        self.last: Instr | None = None
        self.prev: Construct | None = None
        self.next: Construct | None = None
        self.records: list[Record] | None = None  # those before the first instruction
        # Cached by `require_cfg`:
        self.index = 0
        self.preds: list[Block] = []
        self.reachable = True
        # Cached by `require_dominance`:
        self.idom: Block | None = None
        self.dom_enter = 0
        self.dom_leave = 0

    @property
    def jump(self) -> Jump | None:
        last = self.last
        return last if isinstance(last, Jump) else None

    def instructions(self) -> list[Instr]:
        """A snapshot, so the caller may edit the block."""
        found: list[Instr] = []
        instr = self.first
        while instr is not None:
            found.append(instr)
            instr = instr.next
        return found

    def phis(self) -> list[Phi]:
        found: list[Phi] = []
        instr = self.first
        while isinstance(instr, Phi):
            found.append(instr)
            instr = instr.next
        return found

    def after_phis(self) -> Instr | None:
        instr = self.first
        while isinstance(instr, Phi):
            instr = instr.next
        return instr

    def add_records(self, records: list[Record], after: Instr | None) -> None:
        """Put them just before the instruction that follows `after`, or before the first."""
        if after is None:
            if self.records is None:
                self.records = []
            self.records.extend(records)
        else:
            if after.records is None:
                after.records = []
            after.records.extend(records)

    def insert(self, instr: Instr, before: Instr | None = None) -> None:
        """Put `instr` before an instruction of this block, or at the very end."""
        after = self.last if before is None else before.prev
        instr.block = self
        instr.unseen = _BY_ALL
        instr.prev = after
        instr.next = before
        if after is None:
            self.first = instr
        else:
            after.next = instr
        if before is None:
            self.last = instr
        else:
            before.prev = instr


NOWHERE: Final = Block()


class Body:
    """Blocks that alternate with constructs, starting and ending with a block."""

    def __init__(self, owner: Construct | None = None) -> None:
        self.owner = owner
        self.first = Block()
        self.last = self.first
        self.first.parent = self

    def is_empty(self) -> bool:
        return self.first is self.last and self.first.first is None

    def blocks(self) -> list[Block]:
        """All the blocks, nested ones included, in program order."""
        return blocks_between(self.first, self.last)

    def instructions(self) -> list[Instr]:
        """All the instructions, in program order; a choice's `Branch` is not among them."""
        found: list[Instr] = []
        for block in self.blocks():
            instr = block.first
            while instr is not None:
                found.append(instr)
                instr = instr.next
        return found


class Construct:
    """An if, a switch or a loop, between two blocks of one body.

    `hints` are SPIR-V's names for its control bits, each with any operand: "Flatten",
    "DontFlatten", "Unroll", "DontUnroll", "MaxIterations=4"...
    """

    before: Block
    after: Block

    def __init__(self) -> None:
        self.bodies: list[Body] = []
        self.hints: list[str] = []

    def body_after(self, body: Body) -> Body:
        """The next in program order, for any but the last. Only a switch has more than two."""
        return self.bodies[-1]


def blocks_between(first: Block, last: Block) -> list[Block]:
    """The blocks from `first` to `last`, both included, in program order."""
    found = [first]
    block = first
    while block is not last:
        if block.next is not None:
            block = block.next.bodies[0].first
        else:
            body = block.parent
            owner = body.owner
            assert owner is not None
            block = owner.after if body is owner.bodies[-1] else owner.body_after(body).first
        found.append(block)
    return found
