"""Fix specialisation constants at the values in `context.spec_values`.

Expressions and array lengths that depend on nothing else become constants too. The other
specialisation constants stay open: a default is never folded.
"""

from __future__ import annotations

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.types import Constant, Numeric, Operand, Symbol, Word
from nirkit.ir.errors import NirError
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.symbols import Symbols
from nirkit.ir.spirv.fast_math import float_size
from nirkit.ir.spirv.khronos import op
from nirkit.ir.text.literals import read_lane
from nirkit.passes.context import Context
from nirkit.passes.interface._rebuild import Rebuilder
from nirkit.passes.registry import shader_pass


@shader_pass("specialize", "Fix the specialisation constants of -spec-const", CONTROL_FLOW)
def specialize(shader: Shader, context: Context) -> bool:
    if not context.spec_values:
        return False
    chosen = {key: bits_for(shader, key, text) for key, text in context.spec_values.items()}
    fix_symbols(shader, {symbol for symbol in shader.symbols if symbol.spec_id in chosen}, chosen)
    return True


def fix_symbols(shader: Shader, fixed: set[Symbol], chosen: dict[int, int]) -> None:
    """`chosen` has bits by SpecId. Those of `fixed` that it lacks keep their defaults."""
    evaluator = Symbols(shader, chosen)
    values: dict[Symbol, Constant] = {}
    nonstandard = FloatControls(shader).nonstandard
    for symbol in shader.symbols:
        if _rounded_sizes(symbol) & nonstandard or any(
            each.name == "FPRoundingMode" for each in symbol.decorations
        ):
            continue  # the driver rounds it, as the module asks
        if symbol in fixed or (symbol.operands and _is_fixed(symbol.operands, values)):
            try:
                if symbol.type.components:
                    values[symbol] = Constant(symbol.type, evaluator.lanes(symbol))
                else:
                    values[symbol] = evaluator.constant(symbol)
            except Unsupported:
                pass  # it stays an expression, of constants
    Rebuilder(values).rebuild(shader)


def _rounded_sizes(symbol: Symbol) -> int:
    """The union of the float sizes that it converts between, if it does."""
    first = symbol.operands[0] if symbol.op == "OpSpecConstantOp" and symbol.operands else None
    if not isinstance(first, Word) or first.value not in (op.OpFConvert, op.OpQuantizeToF16):
        return 0
    source = symbol.operands[-1]
    sizes = float_size(source.type) if isinstance(source, (Constant, Symbol)) else 0
    return sizes | float_size(symbol.type) | (16 if first.value == op.OpQuantizeToF16 else 0)


def bits_for(shader: Shader, spec_id: int, text: str) -> int:
    constants = [symbol for symbol in shader.symbols if symbol.spec_id >= 0]
    for symbol in constants:
        type = symbol.type
        if symbol.spec_id == spec_id and isinstance(type, Numeric):
            try:
                return read_lane(text.strip(), type.bit_size, type.base)
            except ValueError as error:
                message = f"specialisation constant {spec_id} has type {type.name}: {error}"
                raise NirError(message) from None
    ids = ", ".join(map(str, sorted({symbol.spec_id for symbol in constants}))) or "none"
    raise NirError(f"there is no specialisation constant {spec_id}; the shader has {ids}")


def _is_fixed(operands: list[Operand], values: dict[Symbol, Constant]) -> bool:
    for operand in operands:
        if isinstance(operand, Symbol) and operand not in values and operand.op != "OpUndef":
            return False
        if isinstance(operand, Constant) and not _is_fixed(operand.parts, values):
            return False
    return True
