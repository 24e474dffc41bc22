"""Variables, members, symbols and function signatures, from just after their keyword."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import QUALIFIERS as ACCESS_QUALIFIERS
from nirkit.ir.core.graph import BIT_SIZES, LANE_COUNTS
from nirkit.ir.core.shader import Function, Parameter, Variable
from nirkit.ir.core.slots import assign_slot
from nirkit.ir.core.types import (
    VOID,
    Array,
    Declaration,
    Decoration,
    Image,
    Member,
    Struct,
    Symbol,
    Type,
    array,
)
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.access import ACCESS_TEXT
from nirkit.ir.text.names import NAME, VARIABLE_NAME
from nirkit.ir.text.read.indices import read_known_access
from nirkit.ir.text.read.scanner import Scanner, TokenError, read_name
from nirkit.ir.text.read.scope import Scope, read_hints
from nirkit.ir.text.vocabulary import (
    DECORATION_WORDS,
    IMAGE_FORMATS,
    INTERPOLATIONS,
    PRECISIONS,
    QUALIFIERS,
    takes_binding,
    with_format,
)

_VARIABLE_NAME: Final = re.compile(VARIABLE_NAME)
_NAME: Final = re.compile(NAME)
_SLOT: Final = re.compile(r"[\w.~-]+")
_SHAPE: Final = re.compile(r"[0-9]{1,9}(?:x[0-9]{1,9})?\b")
_PARAMETER_COUNT: Final = re.compile(r"\([0-9]{1,3} params\)")  # from before Mesa 25
_MESA_HINTS: Final = {"inline": "Inline", "noinline": "DontInline"}
_ATTRIBUTES: Final = """location component builtin offset matrix_stride row_major set binding slot
    storage compact""".split()


def check_shape(bit_size: int, components: int, token: str) -> None:
    if bit_size not in BIT_SIZES:
        raise TokenError(f"a value has 1, 8, 16, 32 or 64 bits, not {bit_size}", token)
    if components not in LANE_COUNTS:
        raise TokenError(f"a value has 1 to 5, 8 or 16 components, not {components}", token)


def begin_variable(scope: Scope, scanner: Scanner, local: bool) -> Variable:
    """Read up to the name. What follows may refer to later variables: see `finish_variable`."""
    variable = Variable("", VOID, modes.FUNCTION_TEMP if local else modes.SHADER_TEMP)
    token = _read_head(scope, scanner, variable)
    if local != (variable.mode == modes.FUNCTION_TEMP):
        mode = modes.MODE_NAMES[variable.mode]
        raise TokenError(f"a {mode} variable belongs {'outside' if local else 'in'} an impl", mode)
    table = scope.locals if local else scope.globals
    if token in table:
        raise TokenError(f"variable '{token}' is already declared", token)
    table[token] = variable
    return variable


def finish_variable(scope: Scope, scanner: Scanner, variable: Variable, stage: str) -> None:
    if scanner.accept("("):
        slot = scanner.need(_SLOT, "a location")
        if slot not in ("~0", "-1"):
            assign_slot(variable, slot, stage)
        if scanner.accept(","):
            variable.driver_location = scanner.number(-1)
            scanner.expect(",")
            if not scanner.accept("~0"):
                binding = scanner.number(-1)
                variable.binding = binding if binding or takes_binding(variable) else -1
        scanner.expect(")")
    _read_attributes(scope, scanner, variable)
    if scanner.accept("="):
        variable.initializer = scope.initializer(scanner, variable.type)
    scanner.finish()


def read_member(scope: Scope, scanner: Scanner, struct: Struct) -> None:
    member = Member("", VOID)
    token = _read_head(scope, scanner, member)
    _read_attributes(scope, scanner, member)
    scanner.accept(";")
    scanner.finish()
    if token in scope.members[struct]:
        raise TokenError(f"member '{token}' is already declared", token)
    scope.members[struct][token] = struct.length
    struct.add(member)


def _read_head(scope: Scope, scanner: Scanner, declared: Declaration) -> str:
    """The qualifiers, the type and the name, whose token is returned."""
    format = ""
    while True:
        word = scanner.peek()
        if not word or (word not in QUALIFIERS and "-" not in word):
            break
        scanner.expect(word)
        if word in modes.MODES and isinstance(declared, Variable):
            declared.mode = modes.MODES[word]
        elif word in IMAGE_FORMATS:
            format = IMAGE_FORMATS[word]
        elif word != "none":
            _qualify(scope, declared, word)
    start = scanner.position
    declared.type = scope.type(scanner)
    declared.matrix_stride, declared.row_major = scope.matrix_stride, scope.row_major
    if format:
        declared.type = _formatted(declared.type, format)
    token = scanner.take(_VARIABLE_NAME)
    following = scanner.peek(_VARIABLE_NAME)
    if following and following not in _ATTRIBUTES:
        if isinstance(declared.type, Struct) and declared.type.inferred:
            message = f"unknown qualifier '{word}'{suggestion(word, QUALIFIERS)}"
            raise TokenError(message, scanner.text[start:])
    declared.name = read_name(token)
    return token


def _qualify(scope: Scope, declared: Declaration, word: str) -> None:
    if word in INTERPOLATIONS:
        declared.interpolation = INTERPOLATIONS[word]
    elif word in INTERPOLATIONS.values():
        declared.interpolation = word
    elif word in ACCESS_QUALIFIERS:
        declared.access |= ACCESS_QUALIFIERS[word]
    elif word in PRECISIONS:
        declared.precision = word
    elif word == "invariant":
        declared.invariant = True
    elif word == "precise":
        declared.precise = True
    else:
        if word not in DECORATION_WORDS:
            scope.note_unknown("qualifier", word)
        declared.decorations.append(Decoration(DECORATION_WORDS.get(word, word)))


def _formatted(type: Type, format: str) -> Type:
    if isinstance(type, Array):
        element = _formatted(type.element, format)
        return array(element, type.length, type.stride, type.length_symbol)
    if not isinstance(type, Image):
        raise TokenError(f"only an image has a format, and this is a {type.name}")
    return with_format(type, format)


def _read_attributes(scope: Scope, scanner: Scanner, declared: Declaration) -> None:
    while scanner.peek():
        key = scanner.word("an attribute")
        if key not in _ATTRIBUTES:
            raise TokenError(f"unknown attribute '{key}'{suggestion(key, _ATTRIBUTES)}", key)
        if key == "row_major":
            declared.row_major = True
        elif key == "compact":
            declared.decorations.append(Decoration(key))
        else:
            scanner.expect("=")
            _read_attribute(scanner, declared, key)
    declared.decorations += scope.decorations(scanner)


def _read_attribute(scanner: Scanner, declared: Declaration, key: str) -> None:
    if key == "location":
        declared.location = scanner.number(-1)
    elif key == "component":
        declared.component = scanner.number(-1)
    elif key == "builtin":
        declared.builtin = read_name(scanner.name_token("a built-in"))
    elif key == "offset":
        declared.offset = scanner.number()
    elif key == "matrix_stride":
        declared.matrix_stride = scanner.number()
    elif not isinstance(declared, Variable):
        raise TokenError(f"a member has no {key}", key)
    elif key == "set":
        declared.descriptor_set = scanner.number()
    elif key == "binding":
        declared.binding = scanner.number()
    elif key == "slot":
        declared.slot = read_name(scanner.name_token("a slot"))
    else:
        declared.storage_class = scanner.word("a storage class")


def begin_symbol(scope: Scope, scanner: Scanner) -> Symbol:
    """Up to its operands, which may be constants of a struct whose members need symbols."""
    type = scope.type(scanner)
    scanner.expect("$")
    token = scanner.name_token("a name")
    if token in scope.symbols:
        raise TokenError(f"${token} is already declared", "$" + token)
    symbol = Symbol(read_name(token), type)
    if scanner.accept("spec_id="):
        symbol.spec_id = scanner.number()
    symbol.decorations = scope.decorations(scanner)
    scanner.expect("=")
    if scanner.sees("Op"):
        symbol.op = scanner.word("an instruction")
    elif type.components == 1:
        symbol.default = scope.lane(scanner, type)
    else:
        raise scanner.expected("a SPIR-V instruction, as only a scalar has a default")
    scope.symbols[token] = symbol
    return symbol


def finish_symbol(scope: Scope, scanner: Scanner, token: str, symbol: Symbol) -> None:
    if symbol.op:
        symbol.operands = scope.operands(scanner)
    scanner.finish()
    scope.symbols[token] = symbol


def read_signature(scope: Scope, scanner: Scanner, function: Function) -> bool:
    """What follows the function's name. Says whether it is marked as an entry point."""
    counted = scanner.take(_PARAMETER_COUNT)
    if counted:
        function.parameters = [Parameter("", 32, 1) for _ in range(int(counted[1:].split()[0]))]
    elif not scanner.sees("(entrypoint") and scanner.accept("("):
        while scanner.more(")"):
            function.parameters.append(_read_parameter(scope, scanner))
    if scanner.accept("->"):
        function.result = scope.type(scanner)
    is_entry = False
    while scanner.accept("("):
        word = scanner.word("entrypoint")
        scanner.expect(")")
        if word == "entrypoint":
            is_entry = True
        elif word in _MESA_HINTS:
            function.hints.append(_MESA_HINTS[word])
        elif word != "exported":
            raise TokenError(f"expected 'entrypoint', found '{word}'", word)
    function.hints += read_hints(scanner)
    scanner.finish()
    return is_entry


def _read_parameter(scope: Scope, scanner: Scanner) -> Parameter:
    shape = scanner.need(_SHAPE, "a parameter's size, such as 32x4")
    bits, _, lanes = shape.partition("x")
    parameter = Parameter(read_name(scanner.take(_NAME)), int(bits), int(lanes or "1"))
    check_shape(parameter.bit_size, parameter.components, shape)
    if scanner.accept("("):
        if scanner.peek() in modes.MODES:
            parameter.mode = scope.mode(scanner)
        if not scanner.sees(")"):
            parameter.type = scope.type(scanner)
        scanner.expect(")")
    parameter.by_value = scanner.accept("by_value")
    if scanner.accept("access="):
        parameter.access = read_known_access(scope, scanner.need(ACCESS_TEXT, "an access"))
    return parameter
