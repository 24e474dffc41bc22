"""glslang's output as lists of words, for the few edits that it gets before it is imported."""

import struct

from nirkit.ir.glsl.glslang import PREFIX
from nirkit.ir.spirv.khronos import op

_HEADER_WORDS = 5


class Module:
    """Each instruction is its opcode and then its operands."""

    def __init__(self, binary: bytes) -> None:
        words = struct.unpack(f"={len(binary) // 4}I", binary)
        self.header = words[:_HEADER_WORDS]
        self.instructions: list[list[int]] = []
        start = _HEADER_WORDS
        while start < len(words):
            end = start + (words[start] >> 16)
            self.instructions.append([words[start] & 0xFFFF, *words[start + 1 : end]])
            start = end

    def binary(self) -> bytes:
        words = list(self.header)
        for opcode, *operands in self.instructions:
            words += [len(operands) + 1 << 16 | opcode, *operands]
        return struct.pack(f"={len(words)}I", *words)

    def having(self, opcode: int) -> list[list[int]]:
        return [each for each in self.instructions if each[0] == opcode]

    def restore_names(self) -> None:
        """Take `PREFIX` off the names of IDs and members."""
        for opcode, start in ((op.OpName, 2), (op.OpMemberName, 3)):
            for instruction in self.having(opcode):
                if string_of(instruction[start:]).startswith(PREFIX):
                    del instruction[start : start + len(PREFIX) // 4]


def string_of(words: list[int]) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")
