"""The varyings on one side of a stage, and the instructions that reach them."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_STRUCT,
    Call,
    Deref,
    Intrinsic,
    Opaque,
)
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.core.types import Operand
from nirkit.ir.core.varyings import Slot, is_arrayed, slots_of, user_varyings
from nirkit.ir.ops.effects import is_plain, read_modes, written_modes
from nirkit.ir.ops.intrinsics import INTRINSICS, LOAD_DEREF, STORE_DEREF
from nirkit.passes.analysis.needed_lanes import mark_needed_lanes

_READS: Final = (
    LOAD_DEREF,
    INTRINSICS["interp_deref_at_centroid"],
    INTRINSICS["interp_deref_at_sample"],
    INTRINSICS["interp_deref_at_offset"],
)
# These only tell a tool what the author called something.
NOTES: Final = ("UserSemantic", "UserTypeGOOGLE")
_UNDERSTOOD: Final = (
    *NOTES,
    *"Centroid Sample Patch PerPrimitiveEXT PerVertexKHR Stream XfbBuffer XfbStride".split(),
)


class Varying:
    """A `pinned` one is seen by more than its accesses show: it stays, and all of it counts."""

    def __init__(self, variable: Variable, slots: list[Slot], arrayed: bool) -> None:
        self.variable = variable
        self.slots = slots
        self.arrayed = arrayed
        self.reads: list[VaryingAccess] = []
        self.stores: list[VaryingAccess] = []
        self.escapes = False  # something other than a plain load or store can reach it
        self.cells = [cell for slot in slots for cell in slot.cells]
        # Transform feedback captures what has an offset.
        captured = any([slot.offset >= 0 for slot in slots])
        self.pinned = captured or is_fixed_function(variable)

    @property
    def is_direct(self) -> bool:
        """Whether it is known which cells each access reaches."""
        return not self.escapes and all([each.is_direct for each in self.reads + self.stores])


def is_fixed_function(variable: Variable) -> bool:
    """Old OpenGL's gl_FrontColor and its kin have locations here, but are built in."""
    return variable.name.startswith("gl_")


class VaryingAccess:
    """A load, an interpolation or a store.

    `mask` has the lanes of its value that are written, or needed. For each lane, `cells` has those
    that it may reach: one, if it `is_direct`. Between two accesses of the same `run`, nothing looks
    at the outputs.
    """

    def __init__(self, instr: Intrinsic, varying: Varying, run: int, position: int) -> None:
        self.instr = instr
        self.varying = varying
        self.run = run
        self.position = position
        self.mask = instr.write_mask if instr.info is STORE_DEREF else instr.mark
        deref = instr.deref()
        steps = deref.path()[1:]
        self.vertex: Deref | None = steps.pop(0) if varying.arrayed else None
        lane = steps.pop().constant_index() if deref.is_lane() else -1
        path = [step.constant_index() for step in steps]
        slots = [slot for slot in varying.slots if _may_be(path, slot.path)]
        self.is_direct = len(slots) == 1 and -1 not in path
        slots = slots or varying.slots  # out of range, it may reach anything
        if 0 <= lane < min([len(slot.cells) for slot in slots]):
            self.cells = [[slot.cells[lane] for slot in slots]]
        elif deref.is_lane() or any([slot.type is not deref.type for slot in slots]):
            self.is_direct = False
            self.cells = [[cell for slot in slots for cell in slot.cells]] * deref.type.components
        else:
            self.cells = [[slot.cells[i] for slot in slots] for i in range(deref.type.components)]

    def lanes(self) -> list[int]:
        return [lane for lane in range(len(self.cells)) if self.mask >> lane & 1]

    def cell(self, lane: int) -> int:
        assert self.is_direct
        return self.cells[lane][0]

    def reached(self) -> list[int]:
        return [cell for lane in self.lanes() for cell in self.cells[lane]]


def _may_be(path: list[int], other: tuple[int, ...]) -> bool:
    if len(path) != len(other):
        return False
    return all([path[i] in (-1, other[i]) for i in range(len(path))])


class Side:
    """A stage's inputs or its outputs, true until the shader changes.

    `obstacle` says why they cannot be linked, if they cannot.
    """

    def __init__(self, shader: Shader, mode: int) -> None:
        self.mode = mode
        self.obstacle = ""
        self.varyings: list[Varying] = []
        self.slot_at: dict[int, Slot] = {}
        self._of: dict[Variable, Varying] = {}
        self._run = 0
        for variable in user_varyings(shader, mode):
            self._declare(variable, shader.stage)
        for symbol in shader.symbols:
            self._note_mentions(symbol.operands)
        for function in shader.functions:
            self._scan(function)

    def of(self, slot: Slot) -> Varying:
        return self._of[slot.variable]

    def reads(self) -> list[VaryingAccess]:
        return [access for varying in self.varyings for access in varying.reads]

    def stores(self) -> list[VaryingAccess]:
        return [access for varying in self.varyings for access in varying.stores]

    def needed_cells(self) -> set[int]:
        """Those that the stage reads, and those of pinned varyings."""
        cells = {cell for access in self.reads() for cell in access.reached()}
        return cells | {cell for each in self.varyings if each.pinned for cell in each.cells}

    def _declare(self, variable: Variable, stage: str) -> None:
        slots = slots_of(variable, stage)
        if slots is None:
            self.obstacle = f"the locations of '{variable.name}' are not known"
            return
        varying = self._of[variable] = Varying(variable, slots, is_arrayed(variable, stage))
        self.varyings.append(varying)
        if variable.initializer is not None:
            self._escape(variable)
        for slot in slots:
            for decoration in slot.decorations:
                if decoration.name not in _UNDERSTOOD:
                    self.obstacle = f"'{slot.name}' is decorated with {decoration.name}"
            if slot.interpolation == "explicit" or slot.numeric.base == "bool":
                self._escape(variable)
            for cell in slot.cells:
                other = self.slot_at.setdefault(cell, slot)
                if other is not slot:
                    self.obstacle = f"'{slot.name}' overlaps '{other.name}'"

    def _scan(self, function: Function) -> None:
        instructions = function.instructions()
        mark_needed_lanes(function, instructions)
        for position, instr in enumerate(instructions):
            if instr.prev is None or _may_look_at_outputs(instr):
                self._run += 1
            if isinstance(instr, Opaque):
                self._note_mentions(instr.operands)
            elif isinstance(instr, Intrinsic) and _is_lowered(instr, self.mode):
                self.obstacle = f"@{instr.info.name} may reach varyings by number"
            for src in instr.srcs:
                deref = src.value
                if isinstance(deref, Deref) and deref.mode == self.mode:
                    self._note_use(instr, deref, src is instr.srcs[0], position)

    def _note_use(self, user: Instr, deref: Deref, is_first: bool, position: int) -> None:
        variable = deref.root().variable
        if variable is None or variable not in self._of:
            return
        if isinstance(user, Deref) and user.kind in (DEREF_STRUCT, DEREF_ARRAY):
            return
        varying = self._of[variable]
        if isinstance(user, Intrinsic) and is_first and is_plain(user):
            if user.info is STORE_DEREF or user.info in _READS:
                accesses = varying.stores if user.info is STORE_DEREF else varying.reads
                accesses.append(VaryingAccess(user, varying, self._run, position))
                return
        self._escape(variable)

    def _note_mentions(self, operands: list[Operand]) -> None:
        for operand in operands:
            if isinstance(operand, Variable) and operand in self._of:
                self._escape(operand)

    def _escape(self, variable: Variable) -> None:
        varying = self._of[variable]
        varying.escapes = varying.pinned = True


def _may_look_at_outputs(instr: Instr) -> bool:
    """An emitted vertex, a barrier, a call or anything unknown."""
    if isinstance(instr, Intrinsic) and instr.info is not STORE_DEREF:
        return (read_modes(instr) | written_modes(instr)) & modes.SHADER_OUT != 0
    return isinstance(instr, (Call, Opaque))


def _is_lowered(instr: Intrinsic, mode: int) -> bool:
    info = instr.info
    if not info.known:
        return True  # for all that we know, it is
    return not info.derefs and len(instr.srcs) > 0 and (info.reads | info.writes) == mode
