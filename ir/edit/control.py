"""Edits to the tree of ifs, switches and loops.

They keep phis naming the right blocks. Splitting and merging move whichever side is shorter, so
that thousands of edits to one long block stay linear; so hold on to instructions and constructs
across an edit, never to blocks. None of them invalidates the function's cached analyses.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import Case, Choice, Loop, Switch, successors
from nirkit.ir.core.graph import Block, Body, Branch, Construct, Instr, Phi, Src, blocks_between
from nirkit.ir.core.instructions import Const, Deref, Undef
from nirkit.ir.edit.records import prepend_records, take_records, unavailable
from nirkit.ir.limits import MAX_NESTING


def constructs(body: Body) -> list[Construct]:
    """Those directly in `body`. A snapshot, so the caller may edit it."""
    found: list[Construct] = []
    construct = body.first.next
    while construct is not None:
        found.append(construct)
        construct = construct.after.next
    return found


def loops_within(body: Body) -> list[Loop]:
    """At any depth, each after those inside it."""
    if body.first is body.last:
        return []
    return [block.prev for block in body.blocks() if isinstance(block.prev, Loop)]


def nesting_depth(body: Body, at_most: int = MAX_NESTING) -> int:
    """How many constructs are around `body`."""
    depth = 0
    owner = body.owner
    while owner is not None and depth < at_most:
        depth += 1
        owner = owner.before.parent.owner
    return depth


def nesting_height(body: Body) -> int:
    """How deep the constructs within `body` go."""
    height = 0
    for construct in constructs(body):
        for inner in construct.bodies:
            height = max(height, 1 + nesting_height(inner))
    return height


def insert_construct(construct: Construct, block: Block, cursor: Instr | None) -> None:
    """Put a construct before `cursor`, or at the end of `block`, which then stays its `before`."""
    head, tail = _split(block, cursor)
    _link(head.prev, head, construct, head.parent)
    _link(construct, tail, tail.next, head.parent)


def splice(body: Body, block: Block, cursor: Instr | None) -> Block:
    """Move the contents of `body` to before `cursor`; return the block in which they end.

    If they end in a jump, what followed is deleted.
    """
    if body.first is body.last and body.first.jump is None:
        if body.first.records is not None:
            block.add_records(body.first.records, block.last if cursor is None else cursor.prev)
        _move(body.first.first, None, block, cursor)
        return block
    head, tail = _split(block, cursor)
    return _place(head, body, tail)


def move_body(source: Body, block: Block, cursor: Instr | None) -> Block:
    """`splice` the contents of a body that stays in its function, empty."""
    return splice(extract(source.first, source.last), block, cursor)


def prepend_body(source: Body, block: Block) -> None:
    """`move_body` to the very start of `block`, before its debug records too."""
    if block.records is not None and source.last.jump is None:
        source.last.add_records(block.records, source.last.last)
    block.records = None
    move_body(source, block, block.first)


def remove_construct(construct: Construct, keep: Body | None = None) -> Block:
    """Replace a construct by one of its bodies, run once, or by nothing.

    The phis at both ends of `keep` take the value of that path. First remove the jumps in `keep`
    that name the construct. Returns the block that now holds what came after the construct.
    """
    kept = keep if keep is not None else Body()
    resolve_phis(kept.first, construct.before)
    resolve_phis(construct.after, kept.last)
    dropped = [block for body in construct.bodies if body is not keep for block in body.blocks()]
    is_decided = False  # then the other bodies never ran
    if isinstance(construct, Choice):
        is_decided = keep is not None and isinstance(construct.branch.srcs[0].value, Const)
        construct.branch.clear_srcs()
    if not is_decided:
        prepend_records(construct.after, unavailable(take_records(dropped)))
    _delete(dropped)
    return _place(construct.before, kept, construct.after)


def remove_cases(switch: Switch, doomed: list[Case]) -> None:
    """Delete cases that no other case falls into. The switch must still have a default."""
    dropped = [block for case in doomed for block in case.blocks()]
    if not isinstance(switch.selector.value, Const):
        prepend_records(switch.after, unavailable(take_records(dropped)))
    _delete(dropped)
    gone = set(doomed)
    switch.set_cases([case for case in switch.cases if case not in gone])


def extract(first: Block, last: Block) -> Body:
    """Take out a run of one body, leaving an empty block. Phis are the caller's to mend."""
    parent, body = first.parent, Body()
    _link(first.prev, Block(), last.next, parent)
    first.prev = last.next = None
    body.first, body.last = first, last
    _adopt(body, body)
    return body


def clear_from(block: Block) -> None:
    """Delete `block`'s instructions and the rest of its body. Its edge onwards brings undefs."""
    _delete(blocks_between(block, block.parent.last))
    _link(block.prev, block, None, block.parent)
    add_edge(block)


def delete_body(body: Body) -> None:
    """Release the uses held by a body that is in no function."""
    _delete(body.blocks())


def remove_edge(block: Block) -> None:
    """Drop the phi sources that come from `block`, before its jump is changed."""
    for successor in successors(block):
        for phi in successor.phis():
            phi.remove_incoming(block)


def add_edge(block: Block) -> None:
    """Give the phis after `block` an undefined value from it, where they have none."""
    for successor in successors(block):
        for phi in successor.phis():
            if phi.incoming(block) is None:
                undef = Undef(phi.bit_size, phi.components)
                block.insert(undef, block.jump)
                phi.add_incoming(block, undef)


def resolve_phis(block: Block, pred: Block) -> None:
    """Replace the phis of `block` by what they take from `pred`."""
    for phi in block.phis():
        src = phi.incoming(pred)
        if src is not None and src.value is not phi:
            phi.replace_with(src.value)
        else:
            undef = Undef(phi.bit_size, phi.components)
            block.insert(undef, block.after_phis())
            phi.replace_with(undef)


def insert_before_use(instr: Instr, use: Src) -> None:
    """Put `instr` as late as it can go and still serve `use`."""
    at_end = isinstance(use.user, (Phi, Branch))
    use.block.insert(instr, use.block.jump if at_end else use.user)


def _link(prev: Construct | None, block: Block, following: Construct | None, parent: Body) -> None:
    block.parent, block.prev, block.next = parent, prev, following
    if prev is None:
        parent.first = block
    else:
        prev.after = block
    if following is None:
        parent.last = block
    else:
        following.before = block
        if isinstance(following, Choice):
            following.branch.block = block


def _adopt(body: Body, parent: Body) -> None:
    block = body.first
    block.parent = parent
    while block.next is not None:
        block = block.next.after
        block.parent = parent


def _rename_pred(block: Block, old: Block) -> None:
    if block is not old:
        for successor in successors(block):
            for phi in successor.phis():
                phi.rename_incoming(old, block)


def _is_shorter_forwards(backwards: Instr | None, forwards: Instr | None) -> bool:
    while forwards is not None and backwards is not None:
        forwards, backwards = forwards.next, backwards.prev
    return forwards is None


def _move(start: Instr | None, stop: Instr | None, target: Block, cursor: Instr | None) -> None:
    while start is not None and start is not stop:
        following, records = start.next, start.records
        start.records = None
        start.detach()
        target.insert(start, cursor)
        start.records = records
        start = following


def _split(block: Block, cursor: Instr | None) -> tuple[Block, Block]:
    """Two blocks in the place of one, with nothing between them yet."""
    prev, following, parent = block.prev, block.next, block.parent
    if cursor is None or _is_shorter_forwards(cursor.prev, cursor):
        head, tail = block, Block()
        _move(cursor, None, tail, None)
    else:
        head, tail = Block(), block
        head.records, block.records = block.records, None
        _move(block.first, cursor, head, None)
    head.parent, head.prev = parent, prev
    tail.parent, tail.next = parent, following
    if prev is None:
        parent.first = head
    else:
        prev.after = head
    if following is None:
        parent.last = tail
    _rename_pred(tail, block)
    return head, tail


def _merge(head: Block, tail: Block) -> Block:
    """A block that jumps lives on, so that the phis at its target need no renaming."""
    if tail.records is not None:
        head.add_records(tail.records, head.last)
        tail.records = None
    if tail.jump is None and _is_shorter_forwards(head.last, tail.first):
        _move(tail.first, None, head, None)
        return head
    tail.records, head.records = head.records, None
    _move(head.first, None, tail, tail.first)
    return tail


def _place(head: Block, body: Body, tail: Block) -> Block:
    parent, prev, following = head.parent, head.prev, tail.next
    first, last = body.first, body.last
    known_as = tail
    if last.jump is not None:
        _delete(blocks_between(tail, parent.last))
        following, known_as = None, last
    _adopt(body, parent)
    inner_next, inner_prev = first.next, last.prev
    opening = _merge(head, first)
    if first is last:
        last, inner_prev = opening, prev
    else:
        _link(prev, opening, inner_next, parent)
        _rename_pred(opening, first)
    closing = _merge(last, tail)
    _link(inner_prev, closing, following, parent)
    _rename_pred(closing, known_as)
    return closing


def _delete(blocks: list[Block]) -> None:
    """Empty the blocks. Any use left elsewhere is in code that can no longer be reached."""
    doomed: list[Instr] = []
    for block in blocks:
        remove_edge(block)
        block.records = None
        doomed += block.instructions()
        if isinstance(block.next, Choice):
            block.next.branch.clear_srcs()
    for instr in doomed:
        instr.records = None
        instr.erase()
    while doomed:
        instr = doomed.pop()
        while instr.first_use is not None:
            use = instr.first_use
            if isinstance(instr, Deref) and not isinstance(use.user, (Phi, Branch)):
                use.user.erase()
                doomed.append(use.user)
            else:
                undef = Undef(instr.bit_size, instr.components)
                insert_before_use(undef, use)
                use.set(undef)
