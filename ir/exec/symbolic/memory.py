"""Memory that other invocations can see, and the events through which they come to see it.

Without a data race, an invocation is alone with its plain accesses from one synchronisation to the
next. So each barrier, atomic or volatile access is an event, which publishes the writes since the
last one and leaves the contents unknown. Two shaders with the same events behave alike, whatever
the other invocations do.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import Final, NamedTuple

from nirkit.ir.core import modes
from nirkit.ir.exec.symbolic.domain import TermDomain, Value
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Condition
from nirkit.ir.exec.symbolic.places import Address
from nirkit.ir.exec.symbolic.terms import CALL, Node

# Within each of these, two resources may overlap.
SPACES: Final = (modes.BUFFER_MEMORY, modes.SHARED)


class Write(NamedTuple):
    guard: Condition
    address: Address
    value: Value


class Event(NamedTuple):
    name: tuple[Hashable, ...]  # starts with a word for messages
    guard: Condition
    operands: Sequence[Value]
    writes: Sequence[Write]
    outputs: Mapping[Hashable, Value]


class Memory:
    def __init__(self, domain: TermDomain) -> None:
        self._domain = domain
        self._terms, self._logic = domain.terms, domain.logic
        self.events: tuple[Event, ...] = ()
        self.writes: dict[int, tuple[Write, ...]] = dict.fromkeys(SPACES, ())
        self._epochs: dict[int, tuple[Node, ...]] = dict.fromkeys(SPACES, ())

    def copy(self) -> Memory:
        twin = copy.copy(self)
        twin.writes, twin._epochs = dict(self.writes), dict(self._epochs)
        return twin

    def changed_since(self, earlier: Memory) -> int:
        """The modes that have been written or published. `modes.OTHER` stands for any event."""
        changed = [
            space
            for space in SPACES
            if self.writes[space] != earlier.writes[space]
            or self._epochs[space] != earlier._epochs[space]
        ]
        return sum(changed) | modes.OTHER * (len(self.events) != len(earlier.events))

    def happen(self, event: Event, mode_bits: int, levels: int) -> Node:
        """Publish the writes in these modes. Gives a term that stands for all that it returned."""
        outcome = self._terms.make(CALL, (), 32, ("event", len(self.events), levels), levels=levels)
        published: list[Write] = []
        for space in SPACES:
            if space & mode_bits:
                published += self.writes[space]
                self.writes[space], self._epochs[space] = (), (outcome,)
        self.events += (event._replace(writes=published),)
        return outcome

    def contents(self, mode_bits: int) -> list[Value]:
        """Values that are the same in two shaders only if memory of these modes is."""
        found: list[Value] = []
        for space in SPACES:
            if space & mode_bits:
                found += map(Value, self._epochs[space])
                for guard, address, value in self.writes[space]:
                    found += [Value(self._terms.truth(guard)), Value(self._key(address)), value]
        return found

    def _key(self, address: Address) -> Node:
        resource, steps = address.resource, address.steps
        name = (*resource[:2], address.offset, address.bits, *(step.stride for step in steps))
        nodes = (*resource.selectors, *(step.element for step in steps))
        return self._terms.make(CALL, nodes, 64, name)

    def load(self, address: Address, context: Condition) -> Value:
        terms, domain, key = self._terms, self._domain, self._key(address)
        space = _space_of(address)
        value = Value(terms.make(CALL, (key, *self._epochs.get(space, ())), address.bits, "load"))
        for guard, place, written in self.writes.get(space, ()):
            guard = self._logic.given(guard, context)
            if guard == FALSE or address.is_apart_from(place):
                continue
            if place != address:
                nodes = (key, self._key(place), written.node, value.node)
                mixed = terms.make(CALL, nodes, address.bits, "overlap")
                written = domain.derived(mixed, written, value)
            value = domain.given(domain.either(guard, written, value), context)
        return value

    def store(self, address: Address, value: Value, guard: Condition) -> None:
        logic, domain, space = self._logic, self._domain, _space_of(address)
        writes = list(self.writes[space])
        self._terms.budget.spend(len(writes))
        can_merge = True
        for at in reversed(range(len(writes))):
            old = writes[at]
            if old.address != address:
                can_merge &= address.is_apart_from(old.address)
            elif can_merge:
                value, guard = domain.either(guard, value, old.value), logic.or_(guard, old.guard)
                del writes[at]
            elif (rest := logic.without(old.guard, guard)) == FALSE:
                del writes[at]
            else:
                writes[at] = old._replace(guard=rest)
        if guard != FALSE:
            writes.append(Write(guard, address, domain.given(value, guard)))
        self.writes[space] = tuple(writes)


def _space_of(address: Address) -> int:
    """0 for memory that nothing writes."""
    return next((space for space in SPACES if space & address.resource.mode), 0)


def named_event(name: str, guard: Condition = TRUE, operands: Sequence[Value] = ()) -> Event:
    return Event((name,), guard, operands, (), {})
