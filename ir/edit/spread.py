"""Move what is said of a value, a pointer or a parameter onto the accesses that it reaches.

SPIR-V and the text may call an index non-uniform, or a parameter volatile. Passes replace values
and inline parameters freely, so both readers end by putting such facts on the accesses, where they
stay. The walk ignores control flow and which call is which: it may mark an access too many, but
never one too few. Linear time.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import COHERENT, NON_UNIFORM, VOLATILE
from nirkit.ir.core.graph import Instr, Jump, Phi, Src
from nirkit.ir.core.instructions import Alu, Call, Deref, Intrinsic, Opaque, Tex, callees
from nirkit.ir.core.modes import TEMPORARY
from nirkit.ir.core.resources import is_resource
from nirkit.ir.core.shader import Function, Parameter, Shader, Variable
from nirkit.ir.edit.accesses import descriptor_may_vary, picks_descriptor
from nirkit.ir.ops.effects import read_modes, written_modes
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import COPY_DEREF, LOAD_DEREF, LOAD_PARAM, STORE_DEREF

SPREADING: Final = COHERENT | VOLATILE | NON_UNIFORM
# The sources that name a descriptor once derefs have been lowered.
_LOWERED_DESCRIPTORS: Final = (
    "buffer",
    "texture_offset",
    "sampler_offset",
    "texture_handle",
    "sampler_handle",
)


def spread_access(shader: Shader, marks: dict[Instr, int]) -> None:
    """`marks` holds bits of `SPREADING` for some values. Parameters give their own."""
    spread = _Spread(shader)
    for instr, bits in marks.items():
        spread.mark(instr, bits)
        if not isinstance(instr, Intrinsic) or instr.info is not LOAD_DEREF:
            for src in instr.srcs:  # a mark on a texel is meant for the access that reads it
                _qualify(src, bits)
    spread.run()


class _Spread:
    """A mark on a temporary, or on a pointer to one, is about the values that it holds."""

    def __init__(self, shader: Shader) -> None:
        self.bits: dict[object, int] = {}  # of instructions, variables, parameters and results
        self.pending: list[object] = []
        self.reaches: dict[object, list[object]] = {}  # other than through a use
        self.holders: dict[Instr, object] = {}  # the parameter that it fetches, or the result
        calls: list[Call] = []
        for function in shader.functions:
            for parameter in function.parameters:
                self.mark(parameter, parameter.access.bits & SPREADING)
            for instr in function.instructions():
                self._note(function, instr)
                if isinstance(instr, Call):
                    calls.append(instr)
        for call in calls:
            self._note_call(call)

    def mark(self, node: object, bits: int) -> None:
        old = self.bits.get(node, 0)
        if bits & ~old and node is not None:
            self.bits[node] = old | bits
            self.pending.append(node)

    def run(self) -> None:
        while self.pending:
            node = self.pending.pop()
            bits = self.bits[node]
            for reached in self.reaches.get(node, []):
                self.mark(reached, bits)
            if isinstance(node, Instr):
                for use in node.uses():
                    self._follow(use, bits)

    def _link(self, source: object, target: object) -> None:
        self.reaches.setdefault(source, []).append(target)

    def _note(self, function: Function, instr: Instr) -> None:
        if isinstance(instr, Deref) and instr.variable is not None and instr.mode & TEMPORARY:
            self._link(instr.variable, instr)
            if instr.variable.has_decoration("NonUniform"):
                self.mark(instr, NON_UNIFORM)
        elif isinstance(instr, Intrinsic) and instr.info is LOAD_PARAM:
            self.holders[instr] = function.parameters[instr[PARAM_IDX]]
            self._link(self.holders[instr], instr)
        elif isinstance(instr, Jump):
            self.holders[instr] = function
        elif isinstance(instr, Opaque):
            for callback in callees(instr):  # any operand may become any of its arguments
                for src in instr.srcs:
                    for parameter in callback.parameters:
                        self._link(src.value, parameter)

    def _note_call(self, call: Call) -> None:
        self._link(call.callee, call)
        for src, parameter in zip(call.srcs, call.callee.parameters, strict=True):
            argument = src.value
            self._link(argument, parameter)
            if isinstance(argument, Deref):
                self.mark(parameter, argument.qualifiers() & SPREADING)
                if argument.mode & TEMPORARY:
                    self._link(parameter, self._memory(argument))  # the callee may write it

    def _memory(self, deref: Deref) -> Variable | Parameter | None:
        """The temporary that it points into, as its function knows it."""
        if not deref.mode & TEMPORARY:
            return None
        root = deref.root()
        holder = root.variable or self.holders.get(root.srcs[0].value)
        return holder if isinstance(holder, (Variable, Parameter)) else None

    def _follow(self, use: Src, bits: int) -> None:
        user, value = use.user, use.value
        is_first = use is user.srcs[0]
        is_contents = not isinstance(value, Deref) or value.mode & TEMPORARY != 0
        is_contents = is_contents or (isinstance(value, Deref) and is_resource(value.type))
        _qualify(use, bits)
        if isinstance(user, Deref):
            if is_first or picks_descriptor(user):
                self.mark(user, bits if is_first else bits & NON_UNIFORM)
        elif isinstance(user, (Alu, Phi)) or _copies_pointer(user):
            self.mark(user, bits)
        elif isinstance(user, Jump):
            self.mark(self.holders[user], bits)
        elif isinstance(user, Intrinsic) and is_contents:
            if user.info is LOAD_DEREF:
                self.mark(user, bits & NON_UNIFORM)
            elif user.info in (STORE_DEREF, COPY_DEREF) and not is_first:
                self.mark(self._memory(user.deref()), bits & NON_UNIFORM)
            elif user.info.name in ("vulkan_resource_index", "load_vulkan_descriptor"):
                self.mark(user, bits)


def _copies_pointer(instr: Instr) -> bool:
    return isinstance(instr, Opaque) and instr.op == "OpCopyObject"


def _source_name(user: Intrinsic | Tex, use: Src) -> str:
    names = user.roles if isinstance(user, Tex) else list(user.info.sources)
    position = user.srcs.index(use)
    return names[position] if position < len(names) else ""


def _qualify(use: Src, bits: int) -> None:
    """If this is the pointer of an access, give the access those bits that mean something there."""
    user, pointer = use.user, use.value
    if not isinstance(pointer, Deref):
        if isinstance(user, (Intrinsic, Tex)) and _source_name(user, use) in _LOWERED_DESCRIPTORS:
            user.access = user.access.with_bits(bits & NON_UNIFORM)
        return
    if _copies_pointer(user):
        return
    if not descriptor_may_vary(pointer):
        bits &= ~NON_UNIFORM
    if not read_modes(user) | written_modes(user):
        bits &= NON_UNIFORM
    if isinstance(user, (Tex, Opaque)):
        user.access = user.access.with_bits(bits)
    elif isinstance(user, Intrinsic) and user.info.derefs:
        if use is user.srcs[0]:
            user.access = user.access.with_bits(bits)
        elif user.info is COPY_DEREF:
            user.source_access = user.source_access.with_bits(bits)
