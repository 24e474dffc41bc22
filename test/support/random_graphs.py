"""Seeded SPIR-V control-flow graphs in shapes that no front end writes, with their results.

A structured graph has edges moved at random, for as long as spirv-val accepts it. Each block
hashes its number into a value, whose bits choose the branches; so the value records the path.
"""

import random

from support.toolchain import assemble, validate

_MASK = 0xFFFFFFFF
_LONGEST_PATH = 300
_MODULE = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index
    OpExecutionMode %main LocalSize 64 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %array ArrayStride 4
    OpDecorate %Data Block
    OpMemberDecorate %Data 0 Offset 0
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0
    %void = OpTypeVoid  %bool = OpTypeBool  %uint = OpTypeInt 32 0
    %action = OpTypeFunction %void  %function = OpTypeFunction %uint %uint
    %array = OpTypeRuntimeArray %uint  %Data = OpTypeStruct %array
    %pData = OpTypePointer StorageBuffer %Data  %pCell = OpTypePointer StorageBuffer %uint
    %pInput = OpTypePointer Input %uint
    %data = OpVariable %pData StorageBuffer  %index = OpVariable %pInput Input
    %odd = OpConstant %uint 2654435761
    {constants}
    %walk = OpFunction %uint None %function  %given = OpFunctionParameter %uint
    {blocks}
    OpFunctionEnd
    %main = OpFunction %void None %action  %entry = OpLabel
    %x = OpLoad %uint %index  %cell = OpAccessChain %pCell %data %c0 %x
    %start = OpLoad %uint %cell  %result = OpFunctionCall %uint %walk %start
    OpStore %cell %result  OpReturn  OpFunctionEnd
"""


class Graph:
    """A block with no target returns, and one with more than two is a switch."""

    def __init__(self, seed, moves=12):
        self.chance = random.Random(seed)
        self.targets, self.merges = [], {}
        self._sequence(self._new(), self._new(), 3)
        self.module = self._assembled()
        for _ in range(moves):
            self._move_an_edge()

    def result(self, value):
        """None for a path that does not end soon."""
        block = 0
        for _ in range(_LONGEST_PATH):
            value = (value + block) * 2654435761 & _MASK
            if not (targets := self.targets[block]):
                return value
            block = targets[(value >> 27) % len(targets)]
        return None

    def _new(self):
        self.targets.append([])
        return len(self.targets) - 1

    def _sequence(self, block, end, depth):
        """Make the way from `block` to `end`."""
        for _ in range(self.chance.randint(depth == 3, 2) if depth else 0):
            header, merge = self._new(), self._new()
            self.targets[block] = [header]
            self.chance.choice([self._selection, self._loop])(header, merge, depth - 1)
            block = merge
        self.targets[block] = [end]

    def _selection(self, header, merge, depth):
        self.merges[header] = [merge]
        self.targets[header] = arms = [self._new() for _ in range(self.chance.choice([2, 2, 3]))]
        ends = [merge] * len(arms)
        if self.chance.random() < 0.3:  # cases fall through, and an if's arms meet early
            ends[0] = arms[1]
        for arm, end in zip(arms, ends, strict=True):
            self._sequence(arm, end, depth)

    def _loop(self, header, merge, depth):
        body, continuing, latch = self._new(), self._new(), self._new()
        self.merges[header] = [merge, continuing]
        self.targets[header] = self.chance.choice([[body], [body, merge]])
        self._sequence(body, continuing, depth)
        self._sequence(continuing, latch, min(depth, self.chance.randrange(2)))
        self.targets[latch] = [merge, header]

    def _move_an_edge(self):
        block = self.chance.randrange(len(self.targets))
        before = self.targets[block]
        near = min(max(block + self.chance.randint(-4, 4), 1), len(self.targets) - 1)
        edges = [edge for pair in self.merges.values() for edge in pair if edge <= block + 3]
        target = self.chance.choice([near, self.chance.choice(edges or [near])])
        after = list(before)
        if len(after) == 1 and self.chance.random() < 0.6:
            after.insert(self.chance.randrange(2), target)
        elif after:
            after[self.chance.randrange(len(after))] = target
        is_exit = any(edge in after for pair in self.merges.values() for edge in pair)
        if len(set(after)) > 1 and block not in self.merges and not is_exit:
            return  # the specification forbids it, though spirv-val does not always notice
        self.targets[block] = after if self.chance.random() < 0.95 else []
        try:
            self.module = self._assembled()
        except AssertionError:
            self.targets[block] = before

    def _assembled(self):
        count = max(len(self.targets), 32)
        constants = "\n".join(f"%c{n} = OpConstant %uint {n}" for n in range(count))
        blocks = "\n".join(map(self._text, self._in_order()))
        module = assemble(_MODULE.format(constants=constants, blocks=blocks))
        validate(module)
        return module

    def _in_order(self):
        """Each block after those that dominate it, and then those that nothing leads to."""
        seen, finished = set(), []

        def visit(block):
            if block not in seen:
                seen.add(block)
                for following in [*self.merges.get(block, []), *reversed(self.targets[block])]:
                    visit(following)
                finished.append(block)

        visit(0)
        return [*reversed(finished), *(n for n in range(len(self.targets)) if n not in seen)]

    def _text(self, n):
        sources = [f"%h{m} %b{m}" for m, targets in enumerate(self.targets) if n in targets]
        start = f"OpPhi %uint {' '.join(sources)}" if sources else "OpCopyObject %uint %given"
        labels = [f"%b{target}" for target in self.targets[n]]
        lines = [
            f"%b{n} = OpLabel  %in{n} = {start}",
            f"%sum{n} = OpIAdd %uint %in{n} %c{n}  %h{n} = OpIMul %uint %sum{n} %odd",
            f"%top{n} = OpShiftRightLogical %uint %h{n} %c27",
            f"%way{n} = OpUMod %uint %top{n} %c{len(labels) or 1}",
            f"%first{n} = OpIEqual %bool %way{n} %c0",
        ]
        if merge := self.merges.get(n):
            kind = "Loop" if len(merge) == 2 else "Selection"
            lines.append(f"Op{kind}Merge {' '.join(f'%b{edge}' for edge in merge)} None")
        if len(labels) > 2:
            lines.append(f"OpSwitch %way{n} {labels[0]} 1 {labels[1]} 2 {labels[2]}")
        else:
            ends = [f"OpReturnValue %h{n}", "OpBranch", f"OpBranchConditional %first{n}"]
            lines.append(" ".join([ends[len(labels)], *labels]))
        return "\n".join(lines)
