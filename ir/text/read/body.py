"""Build a function's blocks and constructs from the grammar's nodes."""

from __future__ import annotations

import re
from typing import Any, Final

from nirkit.ir.core.constructs import Case, Choice, If, Loop, Switch
from nirkit.ir.core.graph import Block, Body, Construct
from nirkit.ir.core.shader import Function
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.literals import read_lane
from nirkit.ir.text.names import VALUE
from nirkit.ir.text.read.debug import DEBUG_WORDS, RecordReader
from nirkit.ir.text.read.declarations import begin_variable, finish_variable
from nirkit.ir.text.read.decoder import Decoder, split_tail
from nirkit.ir.text.read.scanner import Scanner, TokenError
from nirkit.ir.text.read.scope import read_hints

TOO_DEEP: Final = f"control flow is nested deeper than the limit of {MAX_NESTING} levels"

_LABEL: Final = re.compile(r"(?:con |div |)block\s+(\w+):\s*(?://.*)?")
_HEAD: Final = re.compile(rf"(?:con |div |)(?:loop|(if|switch)\s*({VALUE})(?:\s*\([^()]*\))?)\s*")
_CASE: Final = re.compile(r"(?:case\s|(?=default\b))([^:]*+)(:?)\s*+(?://.*)?(.*)")
_LITERAL: Final = re.compile(r"-?(?:0x[0-9a-fA-F]{1,16}|[0-9]{1,20})")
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
        self.records = RecordReader(self.scope, function)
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
        self.records.finish()

    def _body(self, body: Body, code: Any, nested: Any, depth: int) -> None:
        if depth > MAX_NESTING:
            raise TokenError(TOO_DEEP)
        block = self._code(body.first, code or "")
        for node in nested:
            self._check_not_ended()
            self._check_in_case(block)
            construct = self._head(node.head)
            after = Block()
            construct.before, construct.after = block, after
            block.next = after.prev = construct
            after.parent = block.parent
            block.parent.last = after
            if isinstance(construct, Choice):
                construct.branch.block = block
            self._bodies(construct, node, depth + 1)
            block = self._code(after, node.after or "")

    def _bodies(self, construct: Construct, node: Any, depth: int) -> None:
        decoder = self.decoder
        loop, switch = decoder.loop, decoder.switch
        if isinstance(construct, Loop):
            decoder.loop, decoder.switch = construct, None
        if isinstance(construct, Switch):
            decoder.switch = construct
            self._body(Body(construct), node.code, node.nested, depth)  # until the first label
            if not any([case.is_default for case in construct.cases]):
                construct.add_case([], True)
        else:
            self._body(construct.bodies[0], node.code, node.nested, depth)
        if node.middle:
            second = self._second_body(construct, node.middle)
            self._body(second, node.second_code, node.second_nested, depth)
        decoder.loop, decoder.switch = loop, switch

    def _head(self, head: str) -> Construct:
        text, flags, comment = split_tail(head[:-1])
        match = _HEAD.match(text)
        if match is None:
            if text.startswith("switch"):
                raise TokenError("expected a selector, as in 'switch %1 {'", text[6:].strip())
            raise TokenError("expected a condition, as in 'if %1 {'", text[2:].strip())
        construct: Construct
        if match[1]:
            value = self.scope.value(match[2])
            choice: Choice = If(value) if match[1] == "if" else Switch(value)
            construct = choice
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
        if isinstance(construct, Switch):
            raise TokenError("a switch has no else; write 'default:'", "else")
        return construct.bodies[1]

    def _code(self, block: Block, code: str) -> Block:
        """Returns the block in which it ends: the label of a case starts another."""
        labelled = False
        self.line -= 1
        for line in code.split("\n"):
            self.line += 1
            line = line.strip()
            if not line or line.startswith("//"):
                continue
            label = _LABEL.fullmatch(line) if "block" in line else None
            case = _CASE.match(line) if line.startswith(("case", "default")) else None
            if case is not None:
                block, labelled = self._case(block, case).first, False
                continue
            self._check_in_case(block)
            if label is not None:
                self._label(block, label[1], labelled or block.first is not None)
                labelled = True
            elif line.startswith("decl_var"):
                scanner = Scanner(line[len("decl_var") :])
                variable = begin_variable(self.scope, scanner, True)
                finish_variable(self.scope, scanner, variable, self.stage)
                self.function.locals.append(variable)
            elif line.startswith(DEBUG_WORDS):
                self.records.read(line, block, self.line)
            else:
                self._check_not_ended()
                instr = self.decoder.decode(line, self.function)
                instr.line = self.line
                block.insert(instr)
        return block

    def _case(self, block: Block, label: re.Match[str]) -> Case:
        switch = block.parent.owner
        if not isinstance(switch, Switch):
            raise TokenError("a case must stand directly in a switch", label[0])
        if not label[2] or label[3]:
            raise TokenError("a case's label ends with ':' and has a line of its own", label[0])
        words = [word.strip() for word in label[1].split(",")]
        bit_size = switch.selector.value.bit_size
        literals = [_case_literal(word, bit_size) for word in words if word != "default"]
        return switch.add_case(literals, "default" in words)

    def _check_in_case(self, block: Block) -> None:
        if isinstance(block.parent.owner, Switch) and not isinstance(block.parent, Case):
            raise TokenError("expected 'case 1:' or 'default:' first in a switch")

    def _label(self, block: Block, name: str, has_begun: bool) -> None:
        if name in self.labels:
            raise TokenError(f"there is already a block {name}", name)
        if not has_begun:
            self.labels[name] = block
        elif block.parent.owner is None:
            self.ended = True
        else:
            raise TokenError(
                "a new block starts only at an if, a case or a loop, or after one", name
            )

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


def _case_literal(word: str, bit_size: int) -> int:
    if not _LITERAL.fullmatch(word):
        raise TokenError("expected an integer or 'default'", word or ":")
    try:
        return read_lane(word, bit_size)
    except ValueError as error:
        raise TokenError(str(error), word) from None
