"""Mark as exact all the arithmetic that an `invariant` or `precise` variable depends on.

It works back from the writes to such a variable: through values, memory, parameters and indices,
and through the conditions that decide whether a write happens or which value a phi takes. It needs
no earlier pass, and must come before any that removes variables or rounds differently.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import Choice, Loop
from nirkit.ir.core.flags import EXACT
from nirkit.ir.core.graph import Block, Body, Construct, Instr, Phi
from nirkit.ir.core.instructions import Alu, Call, Deref, Intrinsic, Opaque, callees
from nirkit.ir.core.op_info import LOADS, STORES
from nirkit.ir.core.shader import CONTROL_FLOW, Function, Shader, Variable
from nirkit.ir.core.slots import builtin_name, location_name, slot_name
from nirkit.ir.core.stages import Stages
from nirkit.ir.core.types import Array, Struct, Type, without_arrays
from nirkit.ir.ops.effects import read_modes
from nirkit.ir.ops.indices import IO, PARAM_IDX
from nirkit.ir.ops.intrinsics import COPY_DEREF, LOAD_PARAM
from nirkit.passes.analysis.writers import ANY, Path, Writers
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("propagate-invariant", "Mark what feeds invariant variables as exact", CONTROL_FLOW)
def propagate_invariant(shader: Shader, context: Context) -> bool:
    variables = list(shader.variables)
    for function in shader.functions:
        variables += function.locals
    members: dict[Type, list[Path]] = {}
    marked: list[tuple[Variable, Path]] = []
    for variable in variables:
        if variable.mode & modes.WRITABLE:
            whole = variable.invariant or variable.precise
            for path in [()] if whole else _marked_members(variable.type, members):
                marked.append((variable, path))
    # Only a dump of Mesa's can have a lowered output that is invariant without a variable.
    if not marked and not _has_invariant_store(shader):
        return False
    marker = _Marker(shader)
    for variable, path in marked:
        marker.writers.ask_variable(variable, path)
    precise = {variable for variable, _ in marked}
    for function in shader.functions:
        if not precise.isdisjoint(function.locals):
            marker.mark_callers(function)
    outputs = [variable for variable, _ in marked if variable.mode == modes.SHADER_OUT]
    if marker.lowered_outputs:
        stages = Stages(shader)
        slots = {slot for each in outputs for slot in _slots_of(each, stages.of(each))}
        marker.mark_lowered_outputs(slots)
    return marker.run()


def _has_invariant_store(shader: Shader) -> bool:
    return any(
        isinstance(instr, Intrinsic) and _is_lowered_output(instr) and instr[IO].invariant
        for function in shader.functions
        for instr in function.instructions()
    )


def _marked_members(type: Type, known: dict[Type, list[Path]]) -> list[Path]:
    if type not in known:
        paths: list[Path] = []
        if isinstance(type, Array):
            paths = [(ANY, *path) for path in _marked_members(type.element, known)]
        elif isinstance(type, Struct):
            for index, member in enumerate(type.members):
                whole = member.invariant or member.precise
                for path in [()] if whole else _marked_members(member.type, known):
                    paths.append((index, *path))
        known[type] = paths if len(paths) <= 256 else [()]
    return known[type]


def _slots_of(output: Variable, stage: str) -> list[str]:
    """A lowered store names the first slot of its variable, or of its member of a block."""
    slots = [slot_name(output, stage)]
    block = without_arrays(output.type)
    for member in block.members if isinstance(block, Struct) else []:
        if output.invariant or output.precise or member.invariant or member.precise:
            slots.append(builtin_name(member.builtin, output.mode, stage))
            slots.append(location_name(member.location, output.mode, stage))
    return slots


class _Position:
    """Where a block stands: `exits` is how many of its function's exits may come before it."""

    def __init__(self, function: Function, exits: int) -> None:
        self.function = function
        self.exits = exits


class _Marker:
    def __init__(self, shader: Shader) -> None:
        self.writers = Writers(shader)
        self.positions: dict[Block, _Position] = {}
        self.exits: dict[Function, list[Block]] = {}  # the blocks that return, in program order
        self.exits_marked: dict[Function, int] = {}
        self.jumps: dict[Construct, list[Block]] = {}  # by target, until that is marked
        self.halts: list[Block] = []  # those that end a caller too, until anything is marked
        self.calls: dict[Function, list[Instr]] = {}  # also the instructions that call back
        self.needed_calls: dict[Function, dict[Call, None]] = {}
        self.needed_parameters: dict[Function, dict[int, None]] = {}
        self.lowered_outputs: list[Intrinsic] = []
        self.seen: set[object] = set()
        self.values: list[Instr] = []
        self.blocks: list[Block] = []
        self.results: list[Instr] = []  # calls, and opaque instructions, whose values are needed
        self.returned: set[Function] = set()  # those whose returns are marked
        self.progress = False
        entries = {entry.function for entry in shader.entry_points}
        for function in shader.functions:
            self.exits[function] = []
            self._survey(function, function.body)
            if function not in entries:
                self.halts += [block for block in self.exits[function] if _halts(block)]

    def _survey(self, function: Function, body: Body) -> None:
        block = body.first
        while True:
            self.positions[block] = _Position(function, len(self.exits[function]))
            for instr in block.instructions():
                if isinstance(instr, (Intrinsic, Call, Opaque)):
                    self.writers.add(instr, function)
                for callee in callees(instr):
                    self.calls.setdefault(callee, []).append(instr)
                if isinstance(instr, Intrinsic) and _is_lowered_output(instr):
                    self.lowered_outputs.append(instr)
            construct = block.next
            if construct is None:
                break
            self.jumps[construct] = []
            exits = len(self.exits[function])
            for nested in construct.bodies:
                self._survey(function, nested)
            if isinstance(construct, Loop) and len(self.exits[function]) > exits:
                # Marking the last of its returns marks all those before it.
                self.jumps[construct].append(self.exits[function][-1])
            block = construct.after
        jump = block.jump
        if jump is not None and jump.kind in ("return", "halt"):
            self.exits[function].append(block)
        elif jump is not None and jump.target is not None:
            self.jumps[jump.target].append(block)

    def mark_lowered_outputs(self, slots: set[str]) -> None:
        for store in self.lowered_outputs:
            if store[IO].invariant or store[IO].location in slots:
                self._mark_writer(store)

    def run(self) -> bool:
        while True:
            for writer in self.writers.answers():
                self._mark_writer(writer)
            if not self.values and not self.blocks:
                return self.progress
            for block in self.halts:
                self.blocks.append(block)
                self.mark_callers(self.positions[block].function)
            self.halts = []
            while self.values or self.blocks or self.results:
                if self.results:
                    self._follow_result(self.results.pop())
                elif self.values:
                    self._follow_value(self.values.pop())
                else:
                    self._follow_block(self.blocks.pop())

    def _mark_value(self, value: Instr) -> None:
        if callees(value):
            self.results.append(value)
        self._mark_instruction(value)

    def _follow_result(self, call: Instr) -> None:
        self._mark_call(call)
        for callee in callees(call):
            if callee not in self.returned:
                self.returned.add(callee)
                for block in self.exits[callee]:
                    if block.jump is not None and block.jump.srcs:
                        self._mark_value(block.jump.srcs[0].value)
                        self.blocks.append(block)

    def _mark_instruction(self, value: Instr) -> None:
        if value not in self.seen:
            self.seen.add(value)
            self.values.append(value)

    def _mark_writer(self, writer: Instr) -> None:
        self._mark_instruction(writer)
        if isinstance(writer, Deref):
            return  # an argument that a callee reads
        self.blocks.append(writer.block)
        function = self.positions[writer.block].function
        if isinstance(writer, Call):
            self._mark_call(writer)
        if _outlives_call(writer):
            self.mark_callers(function)

    def _mark_call(self, call: Instr) -> None:
        """Only the arguments of calls that matter are marked, however many share the callee."""
        if not isinstance(call, Call):  # any of its operands may reach its callback
            self._mark_instruction(call)
            self.blocks.append(call.block)
            return
        calls = self.needed_calls.setdefault(call.callee, {})
        if call not in calls:
            calls[call] = None
            self.blocks.append(call.block)
            self.writers.pass_arguments(call, self.positions[call.block].function)
            for index in self.needed_parameters.get(call.callee, {}):
                self._mark_argument(call, index)

    def _mark_argument(self, call: Call, index: int) -> None:
        if not isinstance(call.srcs[index].value, Deref):
            self._mark_value(call.srcs[index].value)

    def mark_callers(self, function: Function) -> None:
        pending = [function]
        while pending:
            callee = pending.pop()
            if callee not in self.seen:
                self.seen.add(callee)
                for call in self.calls.get(callee, []):
                    self._mark_call(call)
                    pending.append(self.positions[call.block].function)

    def _follow_value(self, instr: Instr) -> None:
        position = self.positions[instr.block]
        if isinstance(instr, Alu) and not instr.exact:
            instr.flags = instr.flags.with_bits(EXACT)
            self.progress = True
        for src in instr.srcs:
            if not isinstance(instr, Call) or isinstance(src.value, Deref):
                self._mark_value(src.value)
            if isinstance(instr, Phi):
                self.blocks.append(src.block)
        if isinstance(instr, Intrinsic) and instr.info.known:
            self._follow_intrinsic(instr, position.function)
        elif isinstance(instr, (Intrinsic, Opaque)):
            for src in instr.srcs:
                if isinstance(src.value, Deref):
                    self.writers.ask_deref(src.value, position.function)

    def _follow_intrinsic(self, instr: Intrinsic, function: Function) -> None:
        info = instr.info
        if info is LOAD_PARAM:
            index = instr[PARAM_IDX]
            parameters = self.needed_parameters.setdefault(function, {})
            if index not in parameters:
                parameters[index] = None
                for call in self.needed_calls.get(function, {}):
                    self._mark_argument(call, index)
        elif info.traits & LOADS:
            if info is not COPY_DEREF:  # `writers` follows just the part that is wanted
                self.writers.ask_deref(instr.deref(), function)
        elif read_modes(instr) & modes.SHADER_OUT:
            stores, self.lowered_outputs = self.lowered_outputs, []
            for store in stores:
                self._mark_writer(store)
        elif read_modes(instr) & modes.WRITABLE:
            self.writers.ask_mode(read_modes(instr))

    def _follow_block(self, block: Block) -> None:
        """Mark what decides whether it runs, and how often."""
        if block in self.seen:
            return
        self.seen.add(block)
        position = self.positions[block]
        done = self.exits_marked.get(position.function, 0)
        if position.exits > done:
            self.blocks += self.exits[position.function][done : position.exits]
            self.exits_marked[position.function] = position.exits
        owner = block.parent.owner
        if owner is not None:
            self.blocks.append(owner.before)
            self.blocks += self.jumps.pop(owner, [])
        if isinstance(owner, Choice):
            self._mark_value(owner.branch.srcs[0].value)


def _halts(block: Block) -> bool:
    jump = block.jump
    return jump is not None and jump.kind == "halt"


def _is_lowered_output(instr: Intrinsic) -> bool:
    return instr.info.known and instr.info.writes == modes.SHADER_OUT and len(instr.srcs) > 0


def _outlives_call(writer: Instr) -> bool:
    """Whether it writes anything but locals and parameters, which `Writers` ties to their calls."""
    if isinstance(writer, Call):
        targets = [src.value for src in writer.srcs if isinstance(src.value, Deref)]
    elif isinstance(writer, Intrinsic) and writer.info.traits & STORES:
        targets = [writer.deref()]
    else:
        return True
    return any(target.mode != modes.FUNCTION_TEMP for target in targets)
