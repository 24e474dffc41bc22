from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.khronos import op


def kinds(opcode, *words):
    return grammar.word_kinds(grammar.instruction(opcode).operands, list(words))


def test_an_instruction_by_number_and_by_name():
    load = grammar.instruction(61)
    assert (load.name, load.category, op.OpLoad) == ("OpLoad", "Memory", 61)
    assert (load.has_type, load.has_result) == (True, True)
    assert load.operands == ["IdRef", "MemoryAccess?"]
    assert grammar.instruction_named("OpLoad") is load
    assert grammar.instruction(0xFFFF) is None
    assert grammar.instruction_named("OpNothing") is None


def test_a_renamed_instruction_keeps_its_earlier_name():
    arrive = grammar.instruction_named("OpControlBarrierArriveINTEL")
    assert (arrive.opcode, arrive.name) == (6142, "OpControlBarrierArriveEXT")


def test_enumerants_both_ways_and_by_alias():
    decorations = grammar.enumeration("Decoration")
    assert decorations.names[30] == "Location"
    assert decorations.values["NonUniformEXT"] == decorations.values["NonUniform"] == 5300
    assert decorations.parameters_of(11) == ["BuiltIn"]


def test_extended_sets():
    glsl = grammar.extended_set(grammar.GLSL_STD_450)
    assert glsl.numbers["Normalize"] == 69
    assert glsl.instructions[50].name == "Fma"
    assert grammar.extended_set("NonSemantic.Unheard").instructions == {}


def test_a_mask_brings_its_parameters_lowest_bit_first():
    aligned, make_visible = 0x2, 0x10
    expected = ["IdRef", "MemoryAccess", "LiteralInteger", "IdScope"]
    assert kinds(op.OpLoad, 7, aligned | make_visible, 16, 9) == expected


def test_strings_and_pairs():
    assert kinds(op.OpName, 1, 0x6E69616D, 0) == ["IdRef", "LiteralString", "LiteralString"]
    assert kinds(op.OpSwitch, 1, 2, 5, 3) == ["IdRef", "IdRef", "LiteralInteger", "IdRef"]


def test_words_that_do_not_fit():
    assert kinds(op.OpLoad) is None
    assert kinds(op.OpFNegate, 1, 2) is None
    assert kinds(op.OpName, 1, 0x6E69616D) is None
    assert kinds(op.OpPhi, 1, 2, 3) is None
