"""Passes with one fault each, for the debugging flags to find."""

from nirkit.ir.core.instructions import Alu
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.registry import function_pass


def first_sum(function):
    operations = [instr for instr in function.instructions() if isinstance(instr, Alu)]
    return next(instr for instr in operations if instr.op.name == "fadd")


@function_pass("faulty-order", "Move a definition past its use.")
def faulty_order(function, context):
    instr = first_sum(function)
    instr.detach()
    function.body.last.insert(instr)
    return True


@function_pass("faulty-result", "Subtract instead of adding.")
def faulty_result(function, context):
    first_sum(function).op = OPCODES["fsub"]
    return True


@function_pass("faulty-report", "Change something, and deny it.")
def faulty_report(function, context):
    return not faulty_result(function, context)


@function_pass("faulty-crash", "Raise an exception.")
def faulty_crash(function, context):
    return function.locals[99]
