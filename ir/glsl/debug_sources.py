"""Make glslang's debug information speak of the user's files, not of our scratch copies."""

from collections.abc import Sequence

from nirkit.ir.core import debug
from nirkit.ir.glsl.glslang import PREFIX, Glslang, text_number
from nirkit.ir.glsl.module import Module, string_of
from nirkit.ir.spirv.binary import encode_string
from nirkit.ir.spirv.khronos import op

DEBUG_FLAG = "-gVS"
_SOURCE_CONTINUED = 102
_LONGEST_TEXT = 4 * 65_000  # bytes that fit in one instruction


def restore_sources(spirv: bytes, glslang: Glslang, path: str, texts: Sequence[str]) -> bytes:
    """`texts` are those that the line numbers refer to, one for each that glslang compiled."""
    module = Module(spirv)
    strings = {each[1]: each for each in module.having(op.OpString)}
    sets = {
        each[1]
        for each in module.having(op.OpExtInstImport)
        if string_of(each[2:]).startswith(debug.DEBUG_SET)
    }
    is_replaced = False
    for each in module.having(op.OpExtInst):
        if each[3] in sets and each[4] == debug.SOURCE:
            number = text_number(string_of(strings[each[5]][2:]))
            text = None if number is None or len(each) < 7 else texts[number]
            is_replaced = text is not None and len(text.encode()) <= _LONGEST_TEXT
            if text is not None and is_replaced:
                _set(strings[each[6]], text)
        elif each[3] in sets and each[4] == _SOURCE_CONTINUED and is_replaced:
            _set(strings[each[5]], "")
    _forget_builtin_columns(module, sets, strings)
    for string in strings.values():
        _set(string, _restored(string_of(string[2:]), glslang, path))
    module.instructions = [each for each in module.instructions if each[0] != op.OpModuleProcessed]
    return module.binary()


def _forget_builtin_columns(module: Module, sets: set[int], strings: dict[int, list[int]]) -> None:
    """glslang 12 gives built-in members their columns in a text of its own, which is invalid."""
    for each in module.having(op.OpExtInst):
        is_member = each[3] in sets and each[4] == debug.TYPE_MEMBER
        if is_member and string_of(strings[each[5]][2:]).startswith("gl_"):
            each[9] = each[10]  # the offset, which it always gives as 0


def _restored(text: str, glslang: Glslang, path: str) -> str:
    if "\n" in text:
        return text
    if "--depfile" in text:
        return ""  # the command line
    if text_number(text) is not None:
        return path
    if text == glslang.snapshot.working_folder:
        return "."
    if "/" in text and glslang.snapshot.text_of(text) is not None:
        return glslang.snapshot.original(text)
    return text.removeprefix(PREFIX)


def _set(string: list[int], text: str) -> None:
    string[2:] = encode_string(text)
