"""Find the writes that may have put a value in memory, anywhere in the module.

The order of instructions is ignored. Writes hang in a tree of paths under each variable, and a
question about a path is answered with those not reported yet, so all questions together take
linear time. A copy is followed to its source, and a pointer parameter is a copy in and a copy out.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    Call,
    Deref,
    Intrinsic,
    Opaque,
)
from nirkit.ir.core.op_info import STORES
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.ops.effects import written_modes
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import BARRIER, COPY_DEREF, LOAD_PARAM
from nirkit.passes.analysis.aliasing import may_overlap_others, space_of
from nirkit.passes.analysis.places import is_trivial_cast

ANY: Final = -1

# Past this many questions about its parts, a copied aggregate counts as one whole. Otherwise each
# element could make its own way through each copy.
_MAX_QUESTIONS: Final = 32

Path = tuple[int, ...]


class _Node:
    """A path under a variable; an index that is not constant is `ANY`."""

    def __init__(self) -> None:
        self.children: dict[int, _Node] = {}
        self.writers: list[Instr] = []
        self.copies: list[_Copy] = []
        self.asked: dict[Path, None] = {}


class _Address:
    """Unless it is `precise`, a cast has hidden which part of `path` is meant."""

    def __init__(self, root: _Node, path: Path, precise: bool = True) -> None:
        self.root = root
        self.path = path
        self.precise = precise


class _Copy:
    """`cause` matters only if something is read through the copy."""

    def __init__(self, source: _Address, cause: Instr | None, precise: bool) -> None:
        self.source = source
        self.cause = cause
        self.precise = precise


class Writers:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self._roots: dict[object, _Node] = {}
        self._questions: list[tuple[_Node, Path]] = []
        self._found: list[Instr] = []

    def add(self, instr: Instr, function: Function) -> None:
        """Take note of an intrinsic, a call or an opaque instruction."""
        if isinstance(instr, Call):
            self._add_call(instr, function)
        elif isinstance(instr, Intrinsic) and instr.info is COPY_DEREF:
            source = self._address(instr.deref(1), function, False)
            self._add_copy(self._address(instr.deref(0), function, True), source, instr)
        elif isinstance(instr, Intrinsic) and instr.info.traits & STORES:
            _node_at(self._address(instr.deref(), function, True)).writers.append(instr)
        elif isinstance(instr, Opaque) or (isinstance(instr, Intrinsic) and not instr.info.known):
            if written_modes(instr):
                for src in instr.srcs:
                    if isinstance(src.value, Deref):
                        _node_at(self._address(src.value, function, True)).writers.append(instr)
        elif isinstance(instr, Intrinsic) and instr.info is not BARRIER and instr.info.writes:
            if instr.srcs and not instr.info.writes & modes.SHADER_OUT:
                self._unnamed(instr.info.writes, True).writers.append(instr)

    def pass_arguments(self, call: Call, function: Function) -> None:
        """Let this call's pointer arguments answer the callee's questions, past and future."""
        for position, src in enumerate(call.srcs):
            if isinstance(src.value, Deref):
                parameter = self._parameter(call.callee, position, False)
                copy = _Copy(self._address(src.value, function, False), src.value, True)
                parameter.copies.append(copy)
                for path in parameter.asked:
                    self._follow(copy, path)

    def ask_deref(self, deref: Deref, function: Function) -> None:
        address = self._address(deref, function, False)
        self._questions.append((address.root, address.path))

    def ask_variable(self, variable: Variable, path: Path) -> None:
        self._questions.append((self._variable(variable), path))

    def ask_mode(self, mode: int) -> None:
        self._questions.append((self._unnamed(mode, False), ()))

    def answers(self) -> list[Instr]:
        """The writers, copies and calls that the questions so far have newly led to."""
        while self._questions:
            node, path = self._questions.pop()
            if path in node.asked or () in node.asked:
                continue
            node.asked[path] = None
            self._found += node.writers
            node.writers = []
            if len(node.asked) == _MAX_QUESTIONS and node.copies:
                node.asked[()] = None
                path = ()
            for copy in node.copies:
                self._follow(copy, path)
            node.copies = [copy for copy in node.copies if copy.precise]
            if not path or path[0] == ANY:
                self._questions += [(child, path[1:]) for child in node.children.values()]
            else:
                for step in (path[0], ANY):
                    if step in node.children:
                        self._questions.append((node.children[step], path[1:]))
        found, self._found = self._found, []
        return found

    def _follow(self, copy: _Copy, path: Path) -> None:
        source = copy.source
        rest = path if source.precise and copy.precise else ()
        self._questions.append((source.root, source.path + rest))
        if copy.cause is not None:
            self._found.append(copy.cause)

    def _add_call(self, call: Call, function: Function) -> None:
        for position, src in enumerate(call.srcs):
            if isinstance(src.value, Deref):
                outgoing = _Address(self._parameter(call.callee, position, True), ())
                self._add_copy(self._address(src.value, function, True), outgoing, call)

    def _add_copy(self, target: _Address, source: _Address, cause: Instr | None) -> None:
        _node_at(target).copies.append(_Copy(source, cause, target.precise))

    def _address(self, deref: Deref, function: Function, writing: bool) -> _Address:
        steps: list[int] = []
        precise = True
        while True:
            variable, parent = deref.variable, deref.parent
            if variable is not None:
                if may_overlap_others(variable, self.shader):
                    return _Address(self._unnamed(variable.mode, writing), (), False)
                return _Address(self._variable(variable), tuple(reversed(steps)), precise)
            if parent is None:
                break
            if deref.kind not in (DEREF_CAST, DEREF_PTR_AS_ARRAY):
                steps.append(max(deref.constant_index(), ANY))
            elif not is_trivial_cast(deref):
                steps, precise = [], False
                parent = parent.root()
            deref = parent
        pointer = deref.srcs[0].value
        if isinstance(pointer, Intrinsic) and pointer.info is LOAD_PARAM:
            if deref.mode != modes.GLOBAL:
                root = self._parameter(function, pointer[PARAM_IDX], writing)
                return _Address(root, tuple(reversed(steps)), precise)
        return _Address(self._unnamed(deref.mode, writing), (), False)

    def _variable(self, variable: Variable) -> _Node:
        node = self._roots.get(variable)
        if node is None:
            node = self._roots[variable] = _Node()
            _flow(self._unnamed(variable.mode, True), node)
            _flow(node, self._unnamed(variable.mode, False))
        return node

    def _parameter(self, function: Function, position: int, writing: bool) -> _Node:
        return self._pair((function, position), writing)

    def _unnamed(self, mode: int, writing: bool) -> _Node:
        """Memory that is reached without naming a variable, and so may be any of its mode."""
        return self._pair(space_of(mode), writing)

    def _pair(self, key: object, writing: bool) -> _Node:
        """What is written there, or what is read there: the first, and whatever flows in."""
        if (key, True) not in self._roots:
            written = self._roots[key, True] = _Node()
            read = self._roots[key, False] = _Node()
            read.copies.append(_Copy(_Address(written, ()), None, True))
        return self._roots[key, writing]


def _flow(source: _Node, target: _Node) -> None:
    target.copies.append(_Copy(_Address(source, ()), None, False))


def _node_at(address: _Address) -> _Node:
    node = address.root
    for step in address.path:
        if step not in node.children:
            node.children[step] = _Node()
        node = node.children[step]
    return node
