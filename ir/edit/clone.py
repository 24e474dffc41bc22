"""Copy code, functions and shaders. Types, constants and symbols never change, so are shared."""

from __future__ import annotations

from nirkit.ir.core.constructs import Choice, If, Loop, Switch
from nirkit.ir.core.graph import Block, Body, Construct, Instr, Jump, Phi, Record, Watch
from nirkit.ir.core.instructions import Call, Callback, Deref, Opaque
from nirkit.ir.core.shader import EntryPoint, Function, Shader, Variable
from nirkit.ir.core.types import Operand
from nirkit.ir.edit.control import insert_construct


class Cloner:
    """What is in none of its maps stands for itself in the copy.

    A value that is in `values` beforehand is replaced, not copied: so a loop's phis can be given
    the values of one trip.
    """

    def __init__(self) -> None:
        self.values: dict[Instr, Instr] = {}
        self.blocks: dict[Block, Block] = {}
        self.constructs: dict[Construct, Construct] = {}
        self.variables: dict[Variable, Variable] = {}
        self.functions: dict[Function, Function] = {}
        self._phis: list[tuple[Phi, Phi]] = []
        self._records: list[tuple[Record, Record]] = []

    def value(self, original: Instr) -> Instr:
        return self.values.get(original, original)

    def clone_instr(self, instr: Instr) -> Instr:
        """A copy that is in no block yet. Not for a phi."""
        twin = self._blank(instr)
        for src in instr.srcs:
            twin.add_src(self.values.get(src.value, src.value), src.swizzle)
        if isinstance(twin, Deref) and twin.variable is not None:
            twin.variable = self.variables.get(twin.variable, twin.variable)
        elif isinstance(twin, Call):
            twin.callee = self.functions.get(twin.callee, twin.callee)
        elif isinstance(twin, Opaque) and self.functions:
            twin.operands = [self._operand(operand) for operand in twin.operands]
        elif isinstance(twin, Jump) and twin.target is not None:
            twin.target = self.constructs.get(twin.target, twin.target)
        return twin

    def clone_body(self, body: Body) -> Body:
        return self.clone_range(body.first, body.last)

    def clone_range(self, first: Block, last: Block) -> Body:
        """Copy a run of one body. Phis outside it learn nothing of the jumps in the copy."""
        copy = Body()
        self._fill(copy, first, last)
        for phi, twin in self._phis:
            for src in phi.srcs:
                twin.add_incoming(self.blocks.get(src.block, src.block), self.value(src.value))
        for record, copied in self._records:
            copied.lanes = [self._watch(watch) for watch in record.lanes]
        self._phis, self._records = [], []
        return copy

    def clone_variables(self, variables: list[Variable]) -> list[Variable]:
        for variable in variables:
            twin = self.variables[variable] = variable.copy()
            twin.homes = variable.homes
        return [self.variables[variable] for variable in variables]

    def _watch(self, watch: Watch) -> Watch:
        return Watch(None if watch.value is None else self.value(watch.value), watch.lane)

    def _copy_records(self, records: list[Record], block: Block) -> None:
        """Their lanes come last, since a record may show a value that is computed later."""
        for record in records:
            twin = Record(record.variable, record.path, record.type)
            twin.declares = record.declares
            self._records.append((record, twin))
            block.add_records([twin], block.last)

    def _operand(self, operand: Operand) -> Operand:
        if isinstance(operand, Callback):
            return Callback(self.functions.get(operand.function, operand.function))
        return operand

    def _blank(self, instr: Instr) -> Instr:
        twin = self.values[instr] = instr.blank_copy()
        twin.flags = instr.flags
        twin.name = instr.name
        twin.line = instr.line
        return twin

    def _fill(self, target: Body, block: Block, last: Block) -> None:
        while True:
            copy = self.blocks[block] = target.last
            if block.records is not None:
                self._copy_records(block.records, copy)
            for instr in block.instructions():
                if instr in self.values:
                    pass
                elif isinstance(instr, Phi):
                    phi = self._blank(instr)
                    assert isinstance(phi, Phi)
                    self._phis.append((instr, phi))
                    copy.insert(phi)
                else:
                    copy.insert(self.clone_instr(instr))
                if instr.records is not None:
                    self._copy_records(instr.records, copy)
            construct = block.next
            if block is last or construct is None:
                return
            twin = self.constructs[construct] = self._empty_construct(construct)
            insert_construct(twin, copy, None)
            for inner, original in zip(twin.bodies, construct.bodies, strict=True):
                self._fill(inner, original.first, original.last)
            block = construct.after

    def _empty_construct(self, construct: Construct) -> Construct:
        twin: Construct
        if isinstance(construct, If):
            twin = If(self.value(construct.condition.value))
        elif isinstance(construct, Switch):
            twin = switch = Switch(self.value(construct.selector.value))
            for case in construct.cases:
                switch.add_case(list(case.literals), case.is_default)
        else:
            twin = loop = Loop()
            if len(construct.bodies) > 1:
                loop.add_continue_body()
        if isinstance(twin, Choice) and isinstance(construct, Choice):
            twin.branch.flags = construct.branch.flags
            twin.branch.line = construct.branch.line
        twin.hints = list(construct.hints)
        return twin


def clone_shader(shader: Shader) -> Shader:
    cloner, twin = Cloner(), Shader()
    twin.info = dict(shader.info)
    twin.environment = None if shader.environment is None else shader.environment.copy()
    twin.debug = None if shader.debug is None else shader.debug.copy()
    twin.symbols = list(shader.symbols)
    twin.variables = cloner.clone_variables(shader.variables)
    for function in shader.functions:
        cloner.functions[function] = twin.add_function(function.name)
    for function, copy in cloner.functions.items():
        copy.parameters = list(function.parameters)
        copy.result = function.result
        copy.defined = function.defined
        copy.debug = function.debug
        copy.hints = list(function.hints)
        copy.locals = cloner.clone_variables(function.locals)
        copy.body = cloner.clone_body(function.body)
    for entry in shader.entry_points:
        copied = EntryPoint(entry.name, entry.stage, cloner.functions[entry.function])
        copied.execution_model = entry.execution_model
        copied.modes = list(entry.modes)
        copied.interface = [cloner.variables[variable] for variable in entry.interface]
        twin.entry_points.append(copied)
    return twin
