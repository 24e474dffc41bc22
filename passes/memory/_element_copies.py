"""Turn the loads and stores that fill a local array from a buffer's, leaf by leaf, into one copy.

That is how a front end passes a buffer's struct by value, since the two have different layouts.
Given a copy, `copy-prop-vars` sends reads of the local to the buffer for as long as nothing can
have written there, and the local then goes.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.access import PLAIN
from nirkit.ir.core.graph import Block, Instr
from nirkit.ir.core.instructions import DEREF_ARRAY, Deref, Intrinsic
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import Array, same_shape
from nirkit.ir.edit.builder import before
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.effects import is_plain, written_modes
from nirkit.ir.ops.intrinsics import BARRIER, LOAD_DEREF, STORE_DEREF
from nirkit.passes.analysis.places import Place, Places
from nirkit.passes.analysis.variable_usage import Usage
from nirkit.passes.memory._aggregates import count_leaves


def form_copies(function: Function, usages: list[Usage]) -> bool:
    """For these locals, whose accesses must all be plain."""
    finder = _Finder(function, {usage.variable for usage in usages})
    blocks = {store.block: None for usage in usages for store in usage.stores if not store.removed}
    for block in blocks:
        finder.visit(block)
    return finder.progress


class _Filling:
    """The stores so far that fill one local array from one `source`."""

    def __init__(self, source: Place, load: Intrinsic, leaves: int) -> None:
        self.source = source
        self.access = load.access
        self.leaves = leaves
        self.stores: dict[Place, Intrinsic] = {}


class _Finder:
    def __init__(self, function: Function, variables: set[Variable]) -> None:
        self.places = Places(function.shader)
        self.variables = variables
        self.fresh_loads: set[Instr] = set()  # what they read is still in memory
        self.fillings: dict[Variable, dict[Place, _Filling]] = {}
        self.progress = False

    def visit(self, block: Block) -> None:
        self._forget()
        for instr in block.instructions():
            if written_modes(instr) & ~modes.TEMPORARY:
                self._forget()
            elif isinstance(instr, Intrinsic):
                self._visit_access(instr)

    def _forget(self) -> None:
        self.fresh_loads, self.fillings = set(), {}

    def _visit_access(self, instr: Intrinsic) -> None:
        if instr.info is BARRIER:
            self._forget()
        elif instr.info is LOAD_DEREF and not instr.deref().mode & modes.TEMPORARY:
            if is_plain(instr) and not instr.access.align_mul:
                self.fresh_loads.add(instr)
        for position in range(instr.info.derefs):
            variable = instr.deref(position).root().variable
            if variable is not None and variable in self.variables:
                fillings = self.fillings.setdefault(variable, {})
                if instr.info is not STORE_DEREF or not self._visit_store(instr, fillings):
                    fillings.clear()

    def _visit_store(self, store: Intrinsic, fillings: dict[Place, _Filling]) -> bool:
        """Say whether the fillings of its variable may go on."""
        path = store.deref().path()
        first_index = next((i for i, step in enumerate(path) if step.kind == DEREF_ARRAY), 0)
        if first_index == 0:
            return True  # it is to a member outside every array
        target = path[first_index - 1]
        source = self._source_array(store, path[first_index:])
        load = store.srcs[1].value
        if source is None or not isinstance(load, Intrinsic) or not isinstance(target.type, Array):
            return False
        array, origin = self.places.of(target), self.places.of(source)
        filling = fillings.get(array)
        if filling is None or filling.source is not origin or filling.access is not load.access:
            if not same_shape(target.type, source.type):
                return False
            leaves = count_leaves(target.type, MAX_INSTRUCTIONS)
            filling = fillings[array] = _Filling(origin, load, leaves)
        filling.stores[self.places.of(store.deref())] = store
        if len(filling.stores) == filling.leaves:
            before(store).copy(target, source, PLAIN, filling.access)
            for each in fillings.pop(array).stores.values():
                each.remove()
            self.progress = True
        return True

    def _source_array(self, store: Intrinsic, steps: list[Deref]) -> Deref | None:
        """What the stored value was loaded from, if that was by the same constant `steps`."""
        load = store.srcs[1].value
        if load not in self.fresh_loads or not isinstance(load, Intrinsic):
            return None
        if store.deref().is_lane() or store.write_mask != (1 << load.components) - 1:
            return None
        source: Deref | None = load.deref()
        for step in reversed(steps):
            index = step.constant_index()
            parent = step.parent
            if parent is None or not 0 <= index < parent.type.length:
                return None
            if source is None or source.kind != step.kind or source.constant_index() != index:
                return None
            source = source.parent
        return source
