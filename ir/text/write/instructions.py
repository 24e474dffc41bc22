"""Instructions as text. Nothing here writes to the IR, so a pass may print in mid-flight."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import PLAIN as PLAIN_ACCESS
from nirkit.ir.core.constructs import If, Switch
from nirkit.ir.core.flags import (
    EXACT,
    IN_RANGE,
    NO_SIGNED_WRAP,
    NO_UNSIGNED_WRAP,
    PRESERVE,
    PROMISES,
    Flags,
)
from nirkit.ir.core.graph import IDENTITY, Block, Branch, Instr, Jump, Phi, Src
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_STRUCT,
    DEREF_WILDCARD,
    Alu,
    Call,
    Callback,
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Opaque,
    SourceOperand,
    Tex,
)
from nirkit.ir.core.op_info import HAS_ACCESS, HAS_WRITE_MASK
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Array, Struct, Type, without_arrays
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.ir.text.access import access_text
from nirkit.ir.text.literals import constant_texts
from nirkit.ir.text.names import PLAIN, PLAIN_VALUE, Namespace, quote, spell
from nirkit.ir.text.vocabulary import CAST_KEYS, FLAG_WORDS, PRESERVE_WORDS
from nirkit.ir.text.write.speller import Speller, mode_text, shape_text

_BEFORE_ACCESS: Final = ("base", "range", "image_dim", "image_array", "format")
_LONGEST_PATH: Final = 200


class ValueNames:
    """The names of one function's values and blocks. Keep it, and they keep their names."""

    def __init__(self) -> None:
        self.tokens: dict[Instr, str] = {}
        self.blocks: dict[Block, int] = {}
        self._numbered = 0
        self._names = Namespace()

    def token(self, value: Instr) -> str:
        token = self.tokens.get(value)
        if token is None:
            if value.name:
                token = "%" + self._names.claim(spell(value.name, PLAIN_VALUE))
            else:
                token = f"%{self._numbered}"
                self._numbered += 1
            self.tokens[value] = token
        return token


def flags_text(speller: Speller, flags: Flags, spelt: int = 0) -> str:
    """The flags other than the bits of `spelt`, to end a line."""
    bits = flags.bits & ~spelt
    text = ""
    if bits:
        text = "".join([" !" + word for word, bit in FLAG_WORDS.items() if bits & bit])
    if bits & PRESERVE:
        text += " !preserve:" + ",".join(
            [word for word, bit in PRESERVE_WORDS.items() if bits & bit]
        )
    place = flags.location
    if place is None:
        return text
    if place.file or place.scope is None:
        text += f" !at:{quote(place.file)}:{place.line}:{place.column}"
        if (place.end_line, place.end_column) != (place.line, place.column):
            text += f":{place.end_line}:{place.end_column}"
    if place.scope is not None:
        text += f" !scope:{speller.node(place.scope)}"
        if place.inlined_at is not None:
            text += f":{speller.node(place.inlined_at)}"
    return text


def _letters(lanes: tuple[int, ...], width: int) -> str:
    alphabet = "xyzw" if width <= 4 and max(lanes, default=0) < 4 else "abcdefghijklmnop"
    return "".join([alphabet[lane] for lane in lanes])


class Formatter:
    """Formats the instructions of one function, with the names that a print of it would have."""

    def __init__(
        self, function: Function, speller: Speller | None = None, names: ValueNames | None = None
    ) -> None:
        self.speller = speller if speller is not None else Speller(function.shader)
        self.speller.enter(function)
        self.names = names if names is not None else ValueNames()
        self.blocks: dict[Block, int] = {}
        self.name_width = 0
        self._constants: dict[tuple[int, tuple[int, ...]], tuple[str, str]] = {}
        self._swizzles: dict[tuple[int, ...], str] = {}
        self._paths: dict[Deref, str] = {}
        for block in function.blocks():
            self.blocks[block] = self.names.blocks.setdefault(block, len(self.names.blocks))
            instr = block.first
            while instr is not None:
                if instr.components:
                    self.name_width = max(self.name_width, len(self.names.token(instr)))
                instr = instr.next

    def instr(self, instr: Instr) -> str:
        """The whole instruction, with no padding."""
        self._paths = {}  # the IR may have changed since the last call
        if instr.components == 0:
            return self.operation(instr)
        shape = shape_text(instr.bit_size, instr.components)
        return f"{shape} {self.names.token(instr)} = {self.operation(instr)}"

    def value(self, value: Instr) -> str:
        """A use: the name, and a constant's echo."""
        token = self.names.token(value)
        return f"{token} {self._constant(value)[1]}" if isinstance(value, Const) else token

    def label(self, block: Block | None) -> str:
        return f"b{self.blocks[block]}" if block is not None and block in self.blocks else "b?"

    def path(self, deref: Deref) -> str:
        """Such as `lights[%3].pos`."""
        return "".join([self._step(step) for step in deref.path()])

    def operation(self, instr: Instr) -> str:
        """What follows the `=`."""
        if isinstance(instr, Alu):
            return self._alu(instr)
        if isinstance(instr, Deref):
            return self._deref(instr)
        return self._other(instr) + flags_text(self.speller, instr.flags)

    def _other(self, instr: Instr) -> str:
        if isinstance(instr, Intrinsic):
            return self._intrinsic(instr)
        if isinstance(instr, Const):
            return "load_const " + self._constant(instr)[0]
        if isinstance(instr, Phi):
            sources = [f" {self.label(src.pred)}: {self.value(src.value)}" for src in instr.srcs]
            return "phi" + ",".join(sources)
        if isinstance(instr, Jump):
            return self._jump(instr)
        if isinstance(instr, Tex):
            return self._tex(instr)
        if isinstance(instr, Call):
            return self._call(instr)
        if isinstance(instr, LoadSymbol):
            return "load_symbol " + self.speller.symbol(instr.symbol)
        if isinstance(instr, Opaque):
            return self._opaque(instr)
        if isinstance(instr, Branch):
            return self.choice(instr)
        return "undefined"

    def choice(self, branch: Branch) -> str:
        """Such as `if %3`."""
        word = "switch" if isinstance(branch.block.next, Switch) else "if"
        return f"{word} {self.value(branch.srcs[0].value)}"

    def _jump(self, jump: Jump) -> str:
        if jump.srcs:
            return f"{jump.kind} {self.value(jump.srcs[0].value)}"
        if jump.kind == "break" and not jump.removed:
            owner = jump.block.parent.owner
            while isinstance(owner, If):
                owner = owner.before.parent.owner
            if isinstance(owner, Switch):
                return "break switch" if jump.target is owner else "break loop"
        return jump.kind

    def _constant(self, constant: Const) -> tuple[str, str]:
        key = (constant.bit_size, constant.values)
        texts = self._constants.get(key)
        if texts is None:
            texts = self._constants[key] = constant_texts(constant.values, constant.bit_size)
        return texts

    def _alu(self, instr: Alu) -> str:
        name = instr.op.name
        sources = ", ".join([self._swizzled(src) for src in instr.srcs])
        flags = instr.flags
        if flags.bits == 0 and flags.location is None:
            return f"{name} {sources}"
        name += "!" if flags.bits & EXACT else ""
        name += ".nsw" if flags.bits & NO_SIGNED_WRAP else ""
        name += ".nuw" if flags.bits & NO_UNSIGNED_WRAP else ""
        name += ".inrange" if flags.bits & IN_RANGE else ""
        return f"{name} {sources}{flags_text(self.speller, flags, EXACT | PROMISES)}"

    def _swizzled(self, src: Src) -> str:
        width = src.value.components
        if src.swizzle == IDENTITY[width]:
            return self.value(src.value)
        if width > 4:
            return f"{self.value(src.value)}.{_letters(src.swizzle, width)}"
        letters = self._swizzles.get(src.swizzle)
        if letters is None:
            letters = self._swizzles[src.swizzle] = _letters(src.swizzle, width)
        return f"{self.value(src.value)}.{letters}"

    def _step(self, deref: Deref) -> str:
        """What this deref adds to its parent's path."""
        if deref.variable is not None:
            return self.speller.variable(deref.variable)
        if deref.kind == DEREF_CAST:
            return f"(*({self._echo(deref.type)} *){self.names.token(deref.srcs[0].value)})"
        if deref.kind == DEREF_WILDCARD:
            return "[*]"
        if len(deref.srcs) > 1:
            return f"[{self.names.token(deref.srcs[1].value)}]"
        parent = deref.parent
        if deref.kind == DEREF_STRUCT and parent is not None and isinstance(parent.type, Struct):
            return "." + self.speller.members(parent.type)[deref.index]
        return f"[{deref.index}]"

    def _echo(self, type: Type) -> str:
        if isinstance(type, Array):
            return self.speller.type(without_arrays(type)) + self.speller.dimensions(type, False)
        return self.speller.type(type)

    def _deref(self, deref: Deref) -> str:
        step = self._paths[deref] = self._step(deref)
        echo = f"({mode_text(deref.mode)} {self._echo(deref.type)})"
        flags = flags_text(self.speller, deref.flags)
        if deref.variable is not None:
            return f"deref_var &{step} {echo}{flags}"
        source = self.names.token(deref.srcs[0].value)
        if deref.kind == DEREF_CAST:
            named = {key: "0" for key in CAST_KEYS} | deref.indices
            items = ", ".join([_index_text(key, value) for key, value in named.items()])
            return (
                f"deref_cast ({self.speller.type(deref.type)} *){source} {echo}  ({items}){flags}"
            )
        if deref.kind == DEREF_STRUCT:
            text = f"deref_struct &{source}->{step[1:]}"
        elif deref.kind == DEREF_ARRAY:
            text = f"deref_array &(*{source}){step}"
        elif deref.kind == DEREF_WILDCARD:
            text = f"deref_array_wildcard &(*{source})[*]"
        else:
            text = f"deref_ptr_as_array &(*{source}){step}"
        parent = deref.parent
        start = source if parent is None else self._paths.get(parent) or self.path(parent)
        path = self._paths[deref] = (start if len(start) < _LONGEST_PATH else source) + step
        return f"{text} {echo}{flags}  // &{path}"

    def _intrinsic(self, instr: Intrinsic) -> str:
        text = "@" + instr.info.name
        if instr.srcs:
            text += f" ({', '.join([self.value(src.value) for src in instr.srcs])})"
        held: list[str] = []
        traits, mask = instr.info.traits, instr.write_mask
        if mask or traits & HAS_WRITE_MASK:
            lanes = tuple([lane for lane in range(mask.bit_length()) if mask >> lane & 1])
            held.append("wrmask=" + _letters(lanes, mask.bit_length()))
        if instr.info is COPY_DEREF:
            held.append("dst_access=" + access_text(instr.access))
            held.append("src_access=" + access_text(instr.source_access))
        elif traits & HAS_ACCESS or instr.access is not PLAIN_ACCESS:
            held.append("access=" + access_text(instr.access))
        items: list[str] = []
        for key, value in instr.indices.items():
            if key not in _BEFORE_ACCESS:
                items += held
                held = []
            items.append(_index_text(key, value))
        items += held
        return f"{text} ({', '.join(items)})" if items else text

    def _tex(self, instr: Tex) -> str:
        items = [f"{self.value(src.value)} ({instr.roles[n]})" for n, src in enumerate(instr.srcs)]
        items += [f"{value} ({key})" if value else key for key, value in instr.indices.items()]
        if instr.access is not PLAIN_ACCESS:
            items.append(access_text(instr.access) + " (access)")
        if instr.dim:
            items.append(instr.dim)
        return f"({instr.dest_type}){instr.op} {', '.join(items)}".rstrip()

    def _call(self, instr: Call) -> str:
        parameters = instr.callee.parameters
        arguments: list[str] = []
        for index, src in enumerate(instr.srcs):
            name = parameters[index].name if index < len(parameters) else ""
            arguments.append(
                (f" {name} " if PLAIN.fullmatch(name) else " ") + self.value(src.value)
            )
        return f"call {self.speller.function(instr.callee)}{','.join(arguments)}"

    def _opaque(self, instr: Opaque) -> str:
        sources = [self.names.token(src.value) for src in reversed(instr.srcs)]
        operands: list[str] = []
        for operand in instr.operands:
            if isinstance(operand, SourceOperand):
                text = f"{self.speller.operand(operand.type)} {sources.pop() if sources else '%?'}"
                operands.append(f"{text} + {sources.pop()}" if operand.paired and sources else text)
            elif isinstance(operand, Callback):
                operands.append("@" + self.speller.function(operand.function))
            else:
                operands.append(self.speller.operand(operand))
        access = "" if instr.access is PLAIN_ACCESS else f"access={access_text(instr.access)} "
        text = f"opaque {'pure ' * instr.pure}{access}{instr.op} ({', '.join(operands)})"
        if instr.result_type is not None:
            text += " -> " + self.speller.type(instr.result_type)
        text += "".join([" " + source for source in reversed(sources)])
        return text + self.speller.decorations(instr.decorations)


def _index_text(key: str, value: str) -> str:
    return f"{key}={value}" if value else key
