"""Write a legalised shader as a module of LLVM IR."""

from __future__ import annotations

from typing import Final

from nirkit.backend.llvm.code import LlvmCode
from nirkit.backend.llvm.control import NotUniform, Writer
from nirkit.backend.llvm.dispatch import PARAMETERS, Dispatch
from nirkit.backend.llvm.domain import LlvmDomain
from nirkit.backend.llvm.header import identifier
from nirkit.backend.llvm.interface import Options, Program
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.machine.machine import LlvmMachine
from nirkit.backend.llvm.masking import Masking
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.shader import EntryPoint, Function, Shader
from nirkit.ir.exec.interface.grid import Grid
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.intrinsics import BARRIER
from nirkit.ir.ops.subgroup import SUBGROUP_OPERATIONS
from nirkit.passes.analysis.divergence import function_divergence

STAGES: Final = ("compute", "vertex", "fragment", "none")
_LANES: Final = 16
_FEWEST_LANES: Final = 4

_SUBGROUP_VALUES: Final = (
    "is_subgroup_invocation_lt_amd",
    "load_num_subgroups",
    *(f"load_subgroup_{each}" for each in ("size", "id", "invocation")),
    *(f"load_subgroup_{each}_mask" for each in ("eq", "ge", "gt", "le", "lt")),
)


def write_program(
    shader: Shader,
    entry: EntryPoint,
    resources: Resources,
    grid: Grid,
    options: Options,
    name: str = "",
) -> Program:
    """The function is called `nirkit_` and then `name`, or else the entry point's name."""
    function = entry.function
    if entry.stage not in STAGES:
        raise unsupported(f"{entry.stage} shaders")
    if function.parameters or not function.defined:
        raise unsupported("an entry point with parameters or without a body")
    symbol = "nirkit_" + identifier(name or entry.name)
    waits = any(isinstance(i, Intrinsic) and i.info is BARRIER for i in function.instructions())

    def write(masking: Masking) -> Program:
        program, code = Program(symbol, entry.stage), LlvmCode(_lanes(function, grid))
        dispatch = Dispatch(LlvmDomain(code, options.libm), grid, waits)

        def write_gang() -> Bits | None:
            machine = LlvmMachine(shader, resources, dispatch, options, program)
            machine.initialize_outputs()
            Writer(machine, function, masking)
            return machine.finish()

        dispatch.write(write_gang)
        program.text = code.text(f"i32 @{symbol}({PARAMETERS})")
        return program

    try:
        try:
            return write(Masking(function, function_divergence(function)))
        except NotUniform:  # such as a draw's number, which is an input for each invocation here
            return write(Masking(function, None))
    except RecursionError:
        raise unsupported("control flow that nests so deeply") from None


def uses_subgroups(function: Function) -> bool:
    for instr in function.instructions():
        if isinstance(instr, Deref) and instr.variable and "Subgroup" in instr.variable.builtin:
            return True
        if isinstance(instr, Intrinsic):
            if instr.info in SUBGROUP_OPERATIONS or instr.info.name in _SUBGROUP_VALUES:
                return True
    return False


def _lanes(function: Function, grid: Grid) -> int:
    """A gang is a subgroup, if the shader can tell. It never spans workgroups."""
    if uses_subgroups(function):
        if grid.subgroup_size < _FEWEST_LANES:
            raise unsupported(f"subgroups of fewer than {_FEWEST_LANES} invocations")
        return grid.subgroup_size
    if grid.stage != "compute":
        return _LANES
    return min(max(1 << (grid.group_size - 1).bit_length(), _FEWEST_LANES), _LANES)
