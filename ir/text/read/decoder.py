"""Decode one instruction line.

`_LINE` splits off the definition and the operation, which picks the pattern for the operands. Each
`_read` method gives its instruction the size that can be inferred, or 0; a written size wins.
"""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core.access import NON_UNIFORM, Access
from nirkit.ir.core.constructs import Loop, Switch
from nirkit.ir.core.flags import EXACT, NO_FLAGS, Flags
from nirkit.ir.core.graph import IDENTITY, Instr, Jump, Phi
from nirkit.ir.core.instructions import (
    DEREF_CAST,
    Alu,
    Call,
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Opaque,
    Tex,
    Undef,
)
from nirkit.ir.core.modes import GLOBAL
from nirkit.ir.core.op_info import FIRST_SOURCE, HAS_WRITE_MASK, LOADS, POINTEE, STORES, OpInfo
from nirkit.ir.core.shader import Function
from nirkit.ir.ops.alu.table import OPCODES, unknown_opcode
from nirkit.ir.ops.indices import ALIGN_MUL, ALIGN_OFFSET, PARAM_IDX
from nirkit.ir.ops.intrinsics import (
    COPY_DEREF,
    INTRINSICS,
    LOAD_DEREF,
    LOAD_PARAM,
    STORE_DEREF,
    unknown_intrinsic,
)
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.access import ACCESS_TEXT, drop_spirv_operands, with_spirv_operands
from nirkit.ir.text.literals import read_lane
from nirkit.ir.text.names import FUNCTION_NAME, STRING, VALUE
from nirkit.ir.text.read.declarations import check_shape
from nirkit.ir.text.read.derefs import FORMS, read_deref
from nirkit.ir.text.read.indices import (
    Indices,
    comment_bits,
    flag_bit,
    lane_numbers,
    read_flags,
    read_indices,
    read_known_access,
    split_items,
)
from nirkit.ir.text.read.scanner import Scanner, TokenError, read_name
from nirkit.ir.text.read.scope import Scope

_ECHO: Final = r"(?:\s*\([^()]*+\))?"
_LINE: Final = re.compile(
    rf"(?:con |div |)\s*+(?:(?:([0-9]{{1,9}})(?:x([0-9]{{1,9}}))?\s++)?({VALUE})\s*+=\s*+)?"
    r"(@?\w++|\(\w++\)\s*\w++)([!.][\w.!]*+)?\s*+"
)
_TAIL: Final = re.compile(
    rf'((?:[^"/ ]++|{STRING}|/(?!/)| (?!!))*+)((?:[^"/]++|{STRING})*+)(?://(.*))?'
)
_ALU_SOURCE: Final = re.compile(rf"({VALUE}){_ECHO}(?:\.(\w++))?\s*+(?:,\s*+|$)")
_SOURCE: Final = re.compile(rf"({VALUE}){_ECHO}\s*+(?:,\s*+|(\))\s*+)")
_PHI_SOURCE: Final = re.compile(rf"(\w++):\s*+({VALUE}){_ECHO}\s*+(?:,\s*+|$)")
_ARGUMENT: Final = re.compile(rf"(?:[\w.]++\s++)?({VALUE}){_ECHO}\s*+(?:,\s*+|$)")
_INDIRECT: Final = re.compile(rf"\s*+\(indirect ({VALUE}){_ECHO}\s*+\)\s*+")
_TEX_SOURCE: Final = re.compile(rf"({VALUE}){_ECHO}\s*\((\w++)\)\s*+(?:,\s*+|$)")
_TEX_FIELD: Final = re.compile(r"([^%].*)\((\w+)\)")
_TEX_WORD: Final = re.compile(r"\w[\w -]*")
_CONSTANT: Final = re.compile(r"\(([^()]*+)\)(?:\s*=\s*\([^()]*+\))*+")
_FUNCTION_NAME: Final = re.compile(FUNCTION_NAME)

_JUMPS: Final = ("break", "continue", "return", "halt", "unreachable")
_KEYWORDS: Final = (*_JUMPS, *FORMS, "load_const", "load_symbol", "undefined", "phi", "call")


class PhiSource:
    """Resolved at the end of the function, since both names may be defined later."""

    def __init__(self, phi: Phi, label: str, value: str) -> None:
        self.phi = phi
        self.label = label
        self.value = value


def split_tail(text: str) -> tuple[str, str, str]:
    """The instruction itself, its flags and its comment."""
    if '"' in text:
        match = _TAIL.fullmatch(text)
        if match is None:
            raise TokenError("this string is never closed", text[text.rindex('"') :])
        return match[1].rstrip(), match[2].strip(), match[3] or ""
    text, _, comment = text.partition("//")
    start = text.find(" !")
    if start < 0:
        return text.rstrip(), "", comment
    return text[:start].rstrip(), text[start:].strip(), comment


class Decoder:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.phi_sources: list[PhiSource] = []
        # What a jump on this line may name: the innermost loop, and any switch inside that.
        self.loop: Loop | None = None
        self.switch: Switch | None = None
        # Most lines repeat the pieces of earlier ones.
        self._swizzles: dict[str, tuple[int, ...]] = {}
        self._flags: dict[str, Flags] = {}
        self._indices: dict[str, Indices] = {}
        self._unknown_intrinsics: dict[str, OpInfo] = {}

    def flags(self, text: str, bits: int = 0) -> Flags:
        if not text and not bits:
            return NO_FLAGS
        key = f"{bits}{text}"
        found = self._flags.get(key)
        if found is None:
            given = read_flags(self.scope, text)
            found = self._flags[key] = Flags(given.bits | bits, given.location)
        return found

    def decode(self, line: str, function: Function) -> Instr:
        flag_text = comment = ""
        if "/" in line or " !" in line:
            line, flag_text, comment = split_tail(line)
        match = _LINE.match(line)
        if match is None:
            raise TokenError("expected an instruction, such as '32 %2 = fadd %0, %1'", line)
        size, lanes, token, op, suffix = match.groups("")
        bit_size = components = 0
        if size:
            bit_size, components = int(size), int(lanes) if lanes else 1
            check_shape(bit_size, components, size)
        instr = self._read(op, line[match.end() :], bit_size, components, function)
        if token:
            self._define(instr, token, op, bit_size, components)
        elif not isinstance(instr, (Intrinsic, Opaque, Jump, Call)):
            raise TokenError(f"{op} has a result: write '%name = ' before it", op)
        if suffix or flag_text or comment:
            bits = EXACT if "!" in suffix else 0
            for word in suffix.replace("!", "").split(".")[1:]:
                bits |= flag_bit(word)
            if comment and not isinstance(instr, (Deref, Intrinsic)):  # theirs name variables
                bits |= comment_bits(comment)
            instr.flags = self.flags(flag_text, bits)
        return instr

    def _define(self, instr: Instr, token: str, op: str, bit_size: int, components: int) -> None:
        if isinstance(instr, (Jump, Call)) and not instr.components:
            raise TokenError(f"{op} has no result", token)
        if bit_size:
            instr.bit_size, instr.components = bit_size, components
        elif instr.components and instr.bit_size:
            check_shape(instr.bit_size, instr.components, token)
        else:
            raise TokenError(f"the size of {token} cannot be inferred: write, say, '32x4'", token)
        values = self.scope.values
        if token in values:
            raise TokenError(f"{token} is already defined, on line {values[token].line}", token)
        values[token] = instr
        if not token[1:].isdigit():
            instr.name = read_name(token[1:])

    def _read(self, op: str, text: str, bits: int, lanes: int, function: Function) -> Instr:
        if op in OPCODES:
            return self._read_alu(op, text, lanes)
        if op.startswith("@"):
            return self._read_intrinsic(op[1:], text, function)
        if op in FORMS:
            return read_deref(self.scope, op, text)
        if op == "load_const":
            return _read_constant(text, bits, lanes)
        if op == "phi":
            return self._read_phi(text)
        if op.startswith("("):
            return self._read_tex(op, text)
        if op == "call":
            return self._read_call(Scanner(text))
        if op == "opaque":
            return self._read_opaque(Scanner(text))
        if op in _KEYWORDS:
            scanner = Scanner(text)
            instr: Instr
            if op in _JUMPS:
                instr = self._read_jump(op, scanner)
            else:
                instr = (
                    Undef(32, 1) if op == "undefined" else LoadSymbol(self.scope.symbol(scanner))
                )
            scanner.finish()
            return instr
        if bits == 0 or not text.startswith("%") or op in INTRINSICS:
            known = [*OPCODES, *_KEYWORDS, *["@" + name for name in INTRINSICS]]
            raise TokenError(f"unknown instruction '{op}'{suggestion(op, known)}", op)
        self.scope.note_unknown("opcode", op, OPCODES)
        return self._read_alu(op, text, lanes)

    def _read_alu(self, name: str, text: str, lanes: int) -> Instr:
        instr = Alu(OPCODES.get(name, _MOV), 0, 0)
        position = 0
        while position < len(text):
            match = _ALU_SOURCE.match(text, position)
            if match is None:
                raise TokenError("expected a source, such as '%1' or '%1.xy'", text[position:])
            token, letters = match.groups("")
            value = self.scope.value(token)
            instr.add_src(value, self._swizzle(token, value, letters) if letters else None)
            position = match.end()
        sources = instr.srcs
        if name not in OPCODES:
            instr.op = unknown_opcode(name, len(sources))
            return instr
        op = instr.op
        if len(sources) != len(op.source_sizes):
            message = f"{name} takes {_counted(len(op.source_sizes), 'source')}, not {len(sources)}"
            raise TokenError(message, name)
        instr.bit_size, instr.components = op.result_bits, op.result_size or lanes
        for index, source in enumerate(sources):
            if instr.bit_size == 0 and op.source_bits[index] == 0:
                instr.bit_size = source.value.bit_size
            if lanes == 0 and op.result_size == 0 and op.source_sizes[index] == 0:
                instr.components = max(instr.components, len(source.swizzle))
        if instr.components > 1:
            for index, source in enumerate(sources):
                if source.swizzle is IDENTITY[1] and op.source_sizes[index] == 0:
                    source.swizzle = (0,) * instr.components  # a bare scalar is spread
        return instr

    def _swizzle(self, token: str, value: Instr, letters: str) -> tuple[int, ...]:
        swizzle = self._swizzles.get(letters)
        if swizzle is None:
            swizzle = self._swizzles[letters] = lane_numbers(letters)
        for index, lane in enumerate(swizzle):
            if lane >= value.components:
                count = _counted(value.components, "component")
                message = f"{token} has {count}, so it has no .{letters[index]}"
                error = TokenError(message, "." + letters)
                error.related = (value.line, token)
                raise error
        return swizzle

    def _read_intrinsic(self, name: str, text: str, function: Function) -> Instr:
        info = INTRINSICS.get(name)
        if info is None:
            info = self._unknown_intrinsics.setdefault(name, unknown_intrinsic(name))
            self.scope.note_unknown("intrinsic", name, INTRINSICS)
        instr = Intrinsic(info)
        if text.startswith("(%"):
            position = 1
            while True:
                match = _SOURCE.match(text, position)
                if match is None:
                    message = "expected a source with no swizzle, then ',' or ')'"
                    raise TokenError(message, text[position:] or "\n")
                instr.add_src(self.scope.value(match[1]))
                position = match.end()
                if match[2]:
                    break
            text = text[position:]
        elif text.startswith("()"):
            text = text[2:].lstrip()
        if info.known and len(instr.srcs) != len(info.sources):
            message = f"@{name} takes {_counted(len(info.sources), 'source')}"
            message += f", not {len(instr.srcs)}"
            raise TokenError(message, name)
        indices = self._indices.get(name + text)
        if indices is None:
            if text and not (text.startswith("(") and text.endswith(")")):
                raise TokenError("expected indices in brackets, such as '(base=0)'", text)
            indices = self._indices[name + text] = read_indices(self.scope, text[1:-1], info)
        instr.indices, instr.access = indices.named, indices.access
        if info is LOAD_DEREF or info is STORE_DEREF or info is COPY_DEREF:
            instr.access = _aligned_by_cast(indices.access, instr.srcs[0].value)
        if info is COPY_DEREF:
            instr.source_access = _aligned_by_cast(indices.source_access, instr.srcs[1].value)
        if indices.write_mask >= 0:
            instr.write_mask = indices.write_mask
        elif info.traits & HAS_WRITE_MASK:
            instr.write_mask = (1 << instr.srcs[info.data].value.components) - 1
        if info.result is not None:
            _infer_result(instr, info.result.like, function)
        if instr.indices and info.traits & (LOADS | STORES) and info.unread(instr.indices):
            # Passes rebuild accesses through derefs, and would lose the index.
            instr.info = self._unknown_intrinsics.setdefault(name, unknown_intrinsic(name))
        return instr

    def _read_phi(self, text: str) -> Instr:
        phi = Phi(0, 0)
        position = 0
        while position < len(text):
            match = _PHI_SOURCE.match(text, position)
            if match is None:
                raise TokenError("expected a source, such as 'b1: %2'", text[position:])
            self.phi_sources.append(PhiSource(phi, match[1], match[2]))
            value = self.scope.values.get(match[2])
            if value is not None:
                phi.bit_size, phi.components = value.bit_size, value.components
            position = match.end()
        return phi

    def _read_tex(self, head: str, text: str) -> Instr:
        dest_type, _, op = head[1:].partition(")")
        instr = Tex(op.strip(), dest_type, 16 if dest_type.endswith("16") else 32, 4)
        position = 0
        while (source := _TEX_SOURCE.match(text, position)) is not None:
            instr.add_role(source[2], self.scope.value(source[1]))
            position = source.end()
        named: dict[str, str] = {}
        for item in split_items(text[position:]):
            field = _TEX_FIELD.fullmatch(item)
            if field is not None:
                named[field[2]] = field[1].rstrip()
            elif not _TEX_WORD.fullmatch(item):
                raise TokenError("expected a source and its role, such as '%1 (coord)'", item)
            elif item[0].islower():
                named[item] = ""
            else:
                instr.dim = item
        access = read_known_access(self.scope, named.pop("access", ""))
        for word in ("texture non-uniform", "sampler non-uniform"):  # as Mesa prints it
            if named.pop(word, None) is not None:
                access = access.with_bits(NON_UNIFORM)
        instr.access = with_spirv_operands(access, named)
        drop_spirv_operands(named)
        instr.indices = named
        return instr

    def _read_jump(self, kind: str, scanner: Scanner) -> Instr:
        jump = Jump(kind, self.loop if kind in ("break", "continue") else None)
        if kind == "return":
            match = _ARGUMENT.match(scanner.text, scanner.position)
            if match is not None:
                jump.add_src(self.scope.value(match[1]))
                scanner.move_to(match.end())
        elif kind == "break" and scanner.accept("switch"):
            if self.switch is None:
                raise TokenError("'break switch' outside a switch, or in a loop inside one", kind)
            jump.target = self.switch
        elif kind == "break" and not scanner.accept("loop") and self.switch is not None:
            raise TokenError("in a switch, write 'break switch' or 'break loop'", kind)
        return jump

    def _read_call(self, scanner: Scanner) -> Instr:
        callee = self.scope.function(scanner.need(_FUNCTION_NAME, "a function"))
        instr: Instr = Call(callee)
        indirect = _INDIRECT.match(scanner.text, scanner.position)
        if indirect is not None:
            # It may call anything, as an unknown intrinsic may. The name gives only the signature.
            instr = call = Intrinsic(unknown_intrinsic("call_indirect"))
            call.indices = {"like": re.sub(r"\W", "_", callee.name)}
            call.add_src(self.scope.value(indirect[1]))
            scanner.move_to(indirect.end())
        while not scanner.at_end():
            match = _ARGUMENT.match(scanner.text, scanner.position)
            if match is None:
                raise scanner.expected("an argument")
            instr.add_src(self.scope.value(match[1]))
            scanner.move_to(match.end())
        return instr

    def _read_opaque(self, scanner: Scanner) -> Instr:
        pure = scanner.accept("pure ")
        access = scanner.need(ACCESS_TEXT, "an access") if scanner.accept("access=") else ""
        instr = Opaque(scanner.word("a SPIR-V instruction"), [], None)
        instr.pure, instr.access = pure, read_known_access(self.scope, access)
        instr.operands = self.scope.operands(scanner, instr)
        if scanner.accept("->"):
            instr.result_type = type = self.scope.type(scanner)
            instr.bit_size, instr.components = type.bit_size, type.components
        while scanner.sees("%"):
            self.scope.add_source(scanner, instr)
        instr.decorations = self.scope.decorations(scanner)
        scanner.finish()
        return instr


_MOV: Final = OPCODES["mov"]  # holds an unknown opcode's place until its sources are counted


def _aligned_by_cast(access: Access, pointer: Instr) -> Access:
    """Mesa, and version 1, give the alignment of an address on a cast just before the access."""
    if not isinstance(pointer, Deref) or pointer.mode != GLOBAL or pointer.kind != DEREF_CAST:
        return access
    align_mul = pointer[ALIGN_MUL]
    if access.align_mul or align_mul <= 0:
        return access
    return access.aligned(align_mul & -align_mul, pointer[ALIGN_OFFSET])


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _infer_result(instr: Intrinsic, like: str, function: Function) -> None:
    source = instr.srcs[0].value if instr.srcs else None
    if isinstance(source, Deref) and like == POINTEE:
        instr.bit_size, instr.components = source.type.bit_size, source.type.components
    elif source is not None and like == FIRST_SOURCE:
        instr.bit_size, instr.components = source.bit_size, source.components
    elif instr.info is LOAD_PARAM and 0 <= instr[PARAM_IDX] < len(function.parameters):
        parameter = function.parameters[instr[PARAM_IDX]]
        instr.bit_size, instr.components = parameter.bit_size, parameter.components


def _read_constant(text: str, bit_size: int, components: int) -> Instr:
    match = _CONSTANT.fullmatch(text)
    if match is None:
        raise TokenError("expected values in brackets, such as '(1.0, 0x3f)'", text or "\n")
    literals = [item.partition("=")[0].strip() for item in match[1].split(",")]
    bit_size = bit_size or (1 if literals[0] in ("true", "false") else 32)
    values: list[int] = []
    for literal in literals:
        try:
            values.append(read_lane(literal, bit_size))
        except ValueError as error:
            raise TokenError(str(error), literal) from None
    if components and len(values) == 1:
        values *= components
    if components and len(values) != components:
        raise TokenError(f"expected {components} values, found {len(values)}", text)
    return Const(bit_size, tuple(values))
