"""Register a user's pass or operation, with checks that our own get from the tests instead."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Sequence
from typing import Any, Final

from nirkit.ir.core.index import NumberIndex
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.op_info import REMOVABLE
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.errors import InternalError, NirError
from nirkit.ir.ops.alu.table import OPCODES, add_opcode
from nirkit.ir.ops.define import ANY, define
from nirkit.ir.ops.intrinsics import INTRINSICS, unknown_intrinsic
from nirkit.ir.ops.machine import Machine, Vector
from nirkit.passes import registry
from nirkit.passes.context import Context
from nirkit.tools.api.compile import validate

FunctionPass = Callable[[Function, Context], bool]
ShaderPass = Callable[[Shader, Context], bool]

Meaning = Callable[..., Any]

_USER_OPERATIONS: Final[set[str]] = set()
_OPERAND: Final = r"(float|int|uint|bool)(1|8|16|32|64)?(x[0-9]+)?"


def shader_pass(name: str, summary: str) -> Callable[[ShaderPass], ShaderPass]:
    """Make `-pass NAME` call `run(shader, context)`, which says whether it changed anything."""
    if not re.fullmatch(r"\w[\w-]*", name):
        raise NirError(f"a pass's name is made of letters, digits and hyphens, unlike '{name}'")

    def register(run: ShaderPass) -> ShaderPass:
        def run_and_validate(shader: Shader, context: Context) -> bool:
            progress = _progress(name, run(shader, context))
            try:
                validate(shader)
            except NirError as error:
                raise InternalError(f"{name} left an invalid shader: {error.message}") from error
            return progress

        registry.shader_pass(registry.name_for_plugin(name), summary)(run_and_validate)
        return run

    return register


def function_pass(name: str, summary: str) -> Callable[[FunctionPass], FunctionPass]:
    """The same, with `run(function, context)` called for each function that has a body."""

    def register(run: FunctionPass) -> FunctionPass:
        @shader_pass(name, summary)
        def run_on_each(shader: Shader, context: Context) -> bool:
            defined = [function for function in shader.functions if function.defined]
            return any([_progress(name, run(function, context)) for function in defined])

        return run

    return register


def define_opcode(name: str, signature: str) -> Callable[[Meaning], Meaning]:
    """Give an ALU opcode the decorated meaning. A signature reads `uint32, uint32 -> uint32`."""
    _claim_operation(name, OPCODES)
    if not re.fullmatch(rf"{_OPERAND}(, {_OPERAND})* -> {_OPERAND}", signature):
        raise NirError(f"a signature reads like 'float, int32 -> float', unlike '{signature}'")

    def register(meaning: Meaning) -> Meaning:
        add_opcode(name, signature, meaning)
        return meaning

    return register


def define_intrinsic(
    name: str,
    sources: int = 0,
    result: bool = True,
    indices: Sequence[str] = (),
    pure: bool = False,
) -> Callable[[Meaning], Meaning]:
    """Give an intrinsic the decorated `meaning(machine, indices, *sources)`.

    Each source, and the result, is a list of lanes. `indices` are those that it reads, as numbers.
    Passes merge and remove a `pure` one, and take any other to do anything.
    """
    _claim_operation(name, INTRINSICS)
    numbers = tuple(NumberIndex(key, "") for key in indices)
    anything = unknown_intrinsic(name)

    def register(meaning: Meaning) -> Meaning:
        def run(machine: Machine, op: Intrinsic, *values: Vector) -> object:
            lanes = meaning(machine, {index.key: op[index] for index in numbers}, *values)
            lanes = [lane.as_bits() for lane in lanes or ()]
            if [lane.bits for lane in lanes] != [op.bit_size] * op.components:
                raise NirError(f"@{name} must give {op.components} lanes of {op.bit_size} bits")
            return lanes or None

        define(
            name,
            run,
            meaning.__doc__ or "From a plug-in.",
            sources={f"source {n}": ANY for n in range(sources)},
            result=ANY if result else None,
            indices=numbers,
            traits=REMOVABLE if pure else anything.traits,
            reads=0 if pure else anything.reads,
            writes=0 if pure else anything.writes,
        )
        return meaning

    return register


def _claim_operation(name: str, table: Container[str]) -> None:
    if not re.fullmatch(r"[a-z]\w*", name):
        raise NirError(f"an operation's name is made of letters, digits and '_', unlike '{name}'")
    if name in table and name not in _USER_OPERATIONS:
        raise NirError(f"there is a built-in operation named '{name}'")
    _USER_OPERATIONS.add(name)


def _progress(name: str, returned: object) -> bool:
    if returned is None:
        raise InternalError(f"{name} returned None, and must return whether it changed anything")
    return bool(returned)
