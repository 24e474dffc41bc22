"""Build a function's blocks and constructs from the grammar's nodes."""

from __future__ import annotations

import re
from typing import Any, Final

from nirkit.ir.core.graph import Block, Body, Construct, If, Loop
from nirkit.ir.core.shader import Function
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.names import VALUE
from nirkit.ir.text.read.declarations import begin_variable, finish_variable
from nirkit.ir.text.read.decoder import Decoder, split_tail
from nirkit.ir.text.read.scanner import Scanner, TokenError
from nirkit.ir.text.read.scope import read_hints

TOO_DEEP: Final = f"control flow is nested deeper than the limit of {MAX_NESTING} levels"

_LABEL: Final = re.compile(r"(?:con |div |)block\s+(\w+):\s*(?://.*)?")
_HEAD: Final = re.compile(rf"(?:con |div |)(?:loop|if\s*({VALUE})(?:\s*\([^()]*\))?)\s*")
_MESA_HINTS: Final = {
    "flatten": "Flatten",
    "don't flatten": "DontFlatten",
    "unroll": "Unroll",
    "don't unroll": "DontUnroll",
}


class BodyReader:
    """Every character of a function is in some terminal, so lines are counted on the way."""

    def __init__(self, decoder: Decoder, function: Function, stage: str, line: int) -> None:
        self.decoder = decoder
        self.scope = decoder.scope
        self.function = function
        self.stage = stage
        self.line = line
        self.labels: dict[str, Block] = {}
        self.ended = False  # past the label of Mesa's empty end block

    def read(self, node: Any) -> None:
        self.scope.locals = {}
        self.scope.values = {}
        self.decoder.phi_sources = []
        try:
            self._body(self.function.body, node.code, node.nested, 0)
            self._resolve_phis()
        except TokenError as error:
            error.line = self.line
            raise

    def _body(self, body: Body, code: Any, nested: Any, depth: int) -> None:
        if depth > MAX_NESTING:
            raise TokenError(TOO_DEEP)
        self._code(body.first, code or "")
        for node in nested:
            self._check_not_ended()
            construct = self._head(node.head)
            before, after = body.last, Block()
            construct.before, construct.after = before, after
            before.next = after.prev = construct
            after.parent = body
            body.last = after
            if isinstance(construct, If):
                construct.branch.block = before
            self._body(construct.bodies[0], node.code, node.nested, depth + 1)
            if node.middle:
                second = self._second_body(construct, node.middle)
                self._body(second, node.second_code, node.second_nested, depth + 1)
            self._code(after, node.after or "")

    def _head(self, head: str) -> Construct:
        text, flags, comment = split_tail(head[:-1])
        match = _HEAD.match(text)
        if match is None:
            raise TokenError("expected a condition, as in 'if %1 {'", text[2:].strip())
        construct: Construct
        if match[1]:
            construct = choice = If(self.scope.value(match[1]))
            choice.branch.line = self.line
            choice.branch.flags = self.decoder.flags(flags)
        else:
            construct = Loop()
        if match.end() < len(text):
            scanner = Scanner(text[match.end() :])
            construct.hints = read_hints(scanner)
            if not scanner.at_end():
                raise scanner.expected("'{'")
        if comment.strip() in _MESA_HINTS:
            construct.hints.append(_MESA_HINTS[comment.strip()])
        return construct

    def _second_body(self, construct: Construct, middle: str) -> Body:
        self.line += middle.count("\n")
        is_else = middle[:-1].rstrip().endswith("else")
        if isinstance(construct, Loop):
            if is_else:
                raise TokenError("a loop has no else", "else")
            return construct.add_continue_body()
        if not is_else:
            raise TokenError("only a loop has a continue body", "continue")
        return construct.bodies[1]

    def _code(self, block: Block, code: str) -> None:
        labelled = False
        self.line -= 1
        for line in code.split("\n"):
            self.line += 1
            line = line.strip()
            if not line or line.startswith("//"):
                continue
            label = _LABEL.fullmatch(line) if "block" in line else None
            if label is not None:
                self._label(block, label[1], labelled or block.first is not None)
                labelled = True
            elif line.startswith("decl_var"):
                scanner = Scanner(line[len("decl_var") :])
                variable = begin_variable(self.scope, scanner, True)
                finish_variable(self.scope, scanner, variable, self.stage)
                self.function.locals.append(variable)
            else:
                self._check_not_ended()
                instr = self.decoder.decode(line, self.function)
                instr.line = self.line
                block.insert(instr)

    def _label(self, block: Block, name: str, has_begun: bool) -> None:
        if name in self.labels:
            raise TokenError(f"there is already a block {name}", name)
        if not has_begun:
            self.labels[name] = block
        elif block.parent.owner is None:
            self.ended = True
        else:
            raise TokenError("a new block starts only at an if or a loop, or after one", name)

    def _check_not_ended(self) -> None:
        if self.ended:
            raise TokenError(
                "nothing may follow the end block; other blocks start at an if or loop"
            )

    def _resolve_phis(self) -> None:
        numbered: dict[str, Block] = {}
        for source in self.decoder.phi_sources:
            self.line = source.phi.line
            block = self.labels.get(source.label)
            if block is None:
                if not numbered:
                    numbered = {f"b{n}": each for n, each in enumerate(self.function.blocks())}
                block = numbered.get(source.label)
            if block is None:
                hint = suggestion(source.label, self.labels)
                raise TokenError(f"there is no block {source.label}{hint}", source.label)
            if source.value not in self.scope.values:
                raise TokenError(f"{source.value} is never defined", source.value)
            source.phi.add_incoming(block, self.scope.values[source.value])
