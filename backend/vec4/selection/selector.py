"""Select machine instructions for control flow and arithmetic."""

from __future__ import annotations

from typing import Final

from nirkit.backend.vec4 import operations as ops
from nirkit.backend.vec4.assembly.interface import Interface
from nirkit.backend.vec4.machine import LANES, NO_REGISTER, Instruction, Operand, Program
from nirkit.backend.vec4.selection.memory import is_folded_address, select_access
from nirkit.backend.vec4.selection.parallel_copy import Copy, emit_parallel_copy
from nirkit.backend.vec4.selection.refusals import refuse
from nirkit.backend.vec4.selection.values import Values
from nirkit.ir.core.constructs import If, Switch
from nirkit.ir.core.graph import Block, Body, Instr, Jump, Phi, Src
from nirkit.ir.core.instructions import Alu, Const, Deref, Intrinsic, LoadSymbol, Tex, Undef
from nirkit.ir.core.shader import Function
from nirkit.passes.analysis.lanes import is_move

_ALU: Final = ops.BY_NIR_NAME[ops.ALU]
_MODIFIERS: Final = ("fneg", "fabs", "fsat")


def select(function: Function, interface: Interface) -> Program:
    selector = _Selector(function, interface)
    selector.body(function.body)
    return selector.values.program


class _Selector:
    def __init__(self, function: Function, interface: Interface) -> None:
        self.interface = interface
        self.values = Values()
        self.producers: dict[Instr, Instruction] = {}
        self.phi_sources: dict[Block, list[Src]] = {}
        for block in function.blocks():
            for phi in block.phis():
                self.values.new_home(phi)
                for src in phi.srcs:
                    self.phi_sources.setdefault(src.block, []).append(src)

    def body(self, body: Body) -> None:
        block, values = body.first, self.values
        self._block(block)
        while block.next is not None:
            construct = block.next
            if isinstance(construct, Switch):
                raise refuse(construct.branch)
            if isinstance(construct, If):
                values.emit(ops.IF, [values.read(construct.condition)])
            else:
                values.emit(ops.LOOP, [])
            self.body(construct.bodies[0])
            if len(construct.bodies) > 1:
                divider = values.emit(ops.ELSE if isinstance(construct, If) else ops.CONTINUING, [])
                self.body(construct.bodies[1])
                if values.program.code[-1] is divider:
                    values.program.code.pop()
            values.emit(ops.ENDIF if isinstance(construct, If) else ops.ENDLOOP, [])
            block = construct.after
            self._block(block)

    def _block(self, block: Block) -> None:
        values = self.values
        for instr in block.instructions():
            if not isinstance(instr, (Deref, Jump)):
                self._instruction(instr)
        # A block that leads to phis has no other successor, so its end can stand for the edge.
        sources = self.phi_sources.get(block, [])
        copies = [Copy(values.homes[src.user].register, values.read(src)) for src in sources]
        emit_parallel_copy(values, copies)
        if block.jump is not None:
            values.emit(ops.BY_NIR_NAME[ops.CONTROL][block.jump.kind], [])

    def _instruction(self, instr: Instr) -> None:
        values = self.values
        if isinstance(instr, (Const, Undef)):
            words = instr.values if isinstance(instr, Const) else (0,) * instr.components
            if instr.bit_size == 1:
                words = tuple([word * 0xFFFFFFFF for word in words])
            values.homes[instr] = Operand(NO_REGISTER, (), words)
            return
        _check_shape(instr)
        if isinstance(instr, Alu):
            self._alu(instr)
        elif isinstance(instr, (Intrinsic, Tex, LoadSymbol)):
            select_access(instr, values, self.interface)
        elif not isinstance(instr, Phi):
            raise refuse(instr)

    def _alu(self, alu: Alu) -> None:
        values, name = self.values, alu.op.name
        operands = [values.read(src) for src in alu.srcs]
        if name in ("mov", "b2b1", "b2b32"):
            values.homes[alu] = operands[0]
        elif is_move(alu):
            self._gather(alu, operands)
        elif name == "fsat":
            self._saturate(alu, operands[0])
        elif name in _MODIFIERS:
            operand = operands[0]
            operand.absolute = operand.absolute or name == "fabs"
            operand.negate = name == "fneg" and not operand.negate
            if all([_takes_modifiers(use.user) for use in alu.uses()]):
                values.homes[alu] = operand
            else:
                values.define(alu, ops.FMOV, operands)
        elif name not in _ALU or alu.operand_bit_size() == 1:
            raise refuse(alu)
        elif not is_folded_address(alu):
            self.producers[alu] = values.define(alu, _ALU[name], operands)

    def _saturate(self, alu: Alu, operand: Operand) -> None:
        source = alu.srcs[0].value
        producer = self.producers.get(source)
        if producer is not None and producer.operation.saturates and source.has_one_use():
            producer.saturate = True
            self.values.homes[alu] = operand
        else:
            self.values.define(alu, ops.FMOV, [operand]).saturate = True

    def _gather(self, vector: Alu, operands: list[Operand]) -> None:
        """One masked move for each register that the lanes come from, and one for the constants."""
        groups: dict[tuple[int, bool, bool], list[int]] = {}
        for lane, operand in enumerate(operands):
            groups.setdefault((operand.register, operand.negate, operand.absolute), []).append(lane)
        target = self.values.new_home(vector)
        for lanes in groups.values():
            joined = operands[lanes[0]]
            for lane in lanes[1:]:
                joined.swizzle += operands[lane].swizzle
                joined.constants += operands[lane].constants
            if len(groups) == 1 and not joined.is_modified:
                self.values.homes[vector] = joined
            else:
                move = ops.FMOV if joined.is_modified else ops.MOV
                self.values.emit(move, [joined], target, tuple(lanes))


def _check_shape(instr: Instr) -> None:
    for value in [instr, *[src.value for src in instr.srcs]]:
        if value.components and not isinstance(value, Deref):
            if value.bit_size not in (1, 32):
                raise refuse(instr, f"with {value.bit_size} bits")
            if value.components > LANES:
                raise refuse(instr, f"with {value.components} lanes")


def _takes_modifiers(user: Instr) -> bool:
    if not isinstance(user, Alu):
        return False
    name = user.op.name
    if name in _ALU:
        return _ALU[name].signature[0] == ops.FLOAT
    return name in _MODIFIERS or is_move(user)
