"""Deref instructions. Their `(mode type)` is an echo, except on a cast and an undeclared member."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Deref,
)
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import Array, Matrix, Member, Numeric, Struct, Type
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.names import VALUE, VARIABLE_NAME
from nirkit.ir.text.read.indices import read_named
from nirkit.ir.text.read.scanner import Scanner, TokenError, read_name
from nirkit.ir.text.read.scope import Scope
from nirkit.ir.text.vocabulary import PRECISIONS

_VARIABLE: Final = re.compile(rf"&({VARIABLE_NAME}|)\s*(.*)")
_MEMBER: Final = re.compile(rf"&({VALUE})(?:->|\.)({VARIABLE_NAME}|)\s*(.*)")
_ELEMENT: Final = re.compile(
    rf"&(?:\(\*)?({VALUE})\)?\[(?:({VALUE})(?: \([^()]*\))?|(-?[0-9]{{1,20}})|\*)\]\s*(.*)"
)
_ECHO: Final = re.compile(r"\((?!ptr_stride|align_)")
_CONSTANT_ECHO: Final = re.compile(r"\((?:0x|[0-9])[^()]*\)")
_BUILTIN_MEMBERS: Final = ("gl_Position", "gl_PointSize", "gl_ClipDistance", "gl_CullDistance")

FORMS: Final = {
    "deref_var": "&NAME",
    "deref_struct": "&%parent->MEMBER",
    "deref_array": "&(*%parent)[INDEX]",
    "deref_array_wildcard": "&(*%parent)[*]",
    "deref_ptr_as_array": "&(*%parent)[INDEX]",
    "deref_cast": "(TYPE *)%value (MODE TYPE)",
}


def read_deref(scope: Scope, op: str, text: str) -> Deref:
    if op == "deref_cast":
        return _cast(scope, Scanner(text))
    pattern = _VARIABLE if op == "deref_var" else _MEMBER if op == "deref_struct" else _ELEMENT
    match = pattern.match(text)
    if match is None:
        raise TokenError(f"expected '{op} {FORMS[op]}'", text or "\n")
    if op == "deref_var":
        if scope.from_mesa and match[2]:
            _infer_variable(scope, match[1], match[2])
        variable = scope.variable(match[1])
        deref = Deref(DEREF_VAR, variable.mode, variable.type)
        deref.variable = variable
        _check_echo(scope, deref, match[2])
        return deref
    parent = scope.value(match[1])
    if not isinstance(parent, Deref):
        raise TokenError(f"{match[1]} is not a deref", match[1])
    if op == "deref_struct":
        return _member(scope, parent, match[2], match[3])
    if op == "deref_ptr_as_array":
        deref = Deref(DEREF_PTR_AS_ARRAY, parent.mode, parent.type)
    else:
        kind = DEREF_ARRAY if match[2] or match[3] else DEREF_WILDCARD
        deref = Deref(kind, parent.mode, _element_type(parent.type, match[1]))
    deref.add_src(parent)
    if match[2]:
        deref.add_src(scope.value(match[2]))
    elif match[3]:
        deref.index = int(match[3])
        if not -(1 << 31) <= deref.index < 1 << 64:
            raise TokenError("this index is out of range", match[3])
        if deref.index < 0:
            deref.index += 1 << 32
    elif deref.kind != DEREF_WILDCARD:
        raise TokenError("deref_ptr_as_array takes no wildcard", "*]")
    _check_echo(scope, deref, match[4])
    return deref


def _infer_variable(scope: Scope, token: str, echo: str) -> None:
    """Mesa prints no declaration for a global that a pass has taken off the shader's list."""
    if token not in scope.locals and token not in scope.globals:
        mode, type = _read_echo(scope, Scanner(echo))
        if mode != modes.FUNCTION_TEMP:
            variable = scope.globals[token] = Variable(read_name(token), type, mode)
            scope.undeclared.append(variable)


def _element_type(type: Type, token: str) -> Type:
    if isinstance(type, Struct) or (type.length == 0 and not isinstance(type, Array)):
        raise TokenError(f"{token} points to {type.name}, which has no elements", token)
    return type.child(0)


def _member(scope: Scope, parent: Deref, token: str, echo: str) -> Deref:
    struct = parent.type
    if not isinstance(struct, Struct):
        raise TokenError(f"{struct.name} is not a struct, so it has no member '{token}'", token)
    members = scope.members[struct]
    if struct.inferred and echo:
        token = _infer_member(scope, struct, token, _read_echo(scope, Scanner(echo))[1])
    if token not in members:
        message = f"{struct.name} has no member '{token}'{suggestion(token, members)}"
        if struct.inferred:
            message = f"{struct.name} has no decl_struct, so '{token}' needs its '(MODE TYPE)'"
        raise TokenError(message, token)
    deref = Deref(DEREF_STRUCT, parent.mode, struct.child(members[token]))
    deref.index = members[token]
    deref.add_src(parent)
    _check_echo(scope, deref, echo)
    return deref


def _infer_member(scope: Scope, struct: Struct, token: str, type: Type) -> str:
    """The key of this member, which is added if it is new.

    Mesa prints different structs under one name, such as `block` for all that have none. They
    become one struct here, in which a member's name may come again with another type.
    """
    members = scope.members[struct]
    key = token
    if token in members and struct.child(members[token]).name != type.name:
        key = f"{token} {type.name}"
    if key not in members:
        member = Member(read_name(token), type)
        member.matrix_stride, member.row_major = scope.matrix_stride, scope.row_major
        if token in _BUILTIN_MEMBERS:
            member.builtin = token[3:]
        members[key] = struct.length
        struct.add(member)
    return key


def _cast(scope: Scope, scanner: Scanner) -> Deref:
    scanner.expect("(")
    deref = Deref(DEREF_CAST, modes.FUNCTION_TEMP, scope.type(scanner))
    scanner.expect("*")
    scanner.expect(")")
    scope.add_source(scanner, deref)
    scanner.take(_CONSTANT_ECHO)
    parent = deref.parent
    if scanner.peek(_ECHO):
        deref.mode = _read_echo(scope, scanner)[0]
    elif parent is not None:
        deref.mode = parent.mode
    else:
        raise scanner.expected("'(MODE TYPE)'")
    deref.bit_size = 64 if deref.mode == modes.GLOBAL else 32
    if scanner.accept("(") and scanner.text.endswith(")"):
        named = read_named(scanner.rest()[:-1])
        deref.indices = {key: value for key, value in named.items() if value != "0"}
    else:
        scanner.finish()
    return deref


def _read_echo(scope: Scope, scanner: Scanner) -> tuple[int, Type]:
    scanner.expect("(")
    mode = scope.mode(scanner)
    if scanner.peek() in PRECISIONS:
        scanner.word("a precision")
    type = scope.type(scanner)
    scanner.expect(")")
    return mode, type


def _check_echo(scope: Scope, deref: Deref, echo: str) -> None:
    if not echo or echo == f"({modes.MODE_NAMES.get(deref.mode, '')} {deref.type.name})":
        return
    scanner = Scanner(echo)
    mode, type = _read_echo(scope, scanner)
    scanner.finish()
    # Other types may be echoed without their details.
    if mode != deref.mode or (isinstance(type, (Numeric, Matrix)) and type is not deref.type):
        actual = f"{modes.MODE_NAMES.get(deref.mode, '')} {deref.type.name}"
        raise TokenError(f"this points to ({actual}), not to {echo}", echo)
