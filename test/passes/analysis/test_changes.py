from nirkit.ir.edit.builder import before
from nirkit.passes.analysis.changes import BY_FOLDING, BY_RULES, unseen_instructions
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.execute import as_shader
from support.snippets import arithmetic, shader_text

CHAIN = "\n".join(f"%n{k + 1} = iadd %n{k}, %n{k}" for k in range(30))
TEXT = shader_text(f"""%n0 = ineg %i
{CHAIN}
%apart = fsin %a
%strict = fcos! %b
%f = i2f32 %n30.xxxx
%result = ffma %f, %apart, %strict""")


def seen_once(bit):
    shader, context = as_shader(TEXT), Context()
    function = shader.functions[0]
    assert list(unseen_instructions(function, context, bit)) == function.instructions()
    context.is_repeating = True
    return shader, context, {instr.name: instr for instr in function.instructions()}


def test_only_changes_their_near_users_and_exact_code_come_again():
    shader, context, values = seen_once(BY_RULES)

    def names(bit=BY_RULES):
        return {instr.name for instr in unseen_instructions(shader.functions[0], context, bit)}

    assert names() == {"strict"}
    values["n1"].srcs[0].set(values["i"])
    found = names()
    assert {"n1", "n2", "n5"} <= found and not {"n20", "apart"} & found
    assert names() == {"strict"}
    assert "apart" in names(BY_FOLDING), "each pass has a bit of its own"


def test_a_pass_follows_its_own_changes_to_their_end():
    shader, context, values = seen_once(BY_FOLDING)
    values["n0"].replace_with(before(values["n0"]).integer(3))
    run_pass(shader, "constant-folding", context)
    assert "iadd" not in arithmetic(shader)
