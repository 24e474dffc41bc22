"""Short tests of control flow: a body goes in, and a one-line outline of the result comes out."""

from nirkit.ir.core.graph import Jump, Phi
from nirkit.ir.core.instructions import Alu, Call, Intrinsic, Tex
from nirkit.ir.edit.control import constructs
from nirkit.passes.context import Context
from support.execute import as_shader, assert_pass_keeps_results

_SHADER = """
decl_var shader_in flat uvec4 given location=0
decl_var shader_in vec2 uv location=1
decl_var shader_out uint result location=0
{declarations}
impl main {{
    block top:
    %given = deref_var &given
    %v = @load_deref (%given)
    %uv_in = deref_var &uv
    %uv = @load_deref (%uv_in)
    %x = mov %v.x
    %y = mov %v.y
    %0 = load_const (0)
    %1 = load_const (1)
    %2 = load_const (2)
    %3 = load_const (3)
    %true = load_const (true)
    %false = load_const (false)
    %p = ult %v.x, %v.y
    %q = ult %v.z, %v.w
    %out = deref_var &result
    @store_deref (%out, %0)
{body}
}}
"""


def shader_with(body, declarations=""):
    """`body` goes on in block `top`. It has %x, %y, %uv, conditions %p and %q, %0 to %3, %out."""
    return as_shader(_SHADER.format(body=body.replace(";", "\n"), declarations=declarations))


def outline(shader):
    """Such as `if(iadd|break) store`, for what follows the store that opens `main`."""
    return _words(shader.entry_points[0].function.body).partition("store")[2].strip()


def outline_after(passes, body, declarations="", options=()):
    """The outline once the passes have run, which must not change what the shader computes."""
    context = Context()
    context.options = set(options)
    shader = shader_with(body, declarations)
    return outline(assert_pass_keeps_results(shader, passes, context=context))


def _words(body):
    words = _block_words(body.first)
    for construct in constructs(body):
        parts = "|".join(_words(inner) for inner in construct.bodies)
        words.append(f"{type(construct).__name__.lower()}({parts})")
        words += _block_words(construct.after)
    return " ".join(words)


def _block_words(block):
    return [word for instr in block.instructions() if (word := _word(instr))]


def _word(instr):
    match instr:
        case Alu():
            return instr.op.name
        case Intrinsic():
            return instr.info.name.removesuffix("_deref")
        case Tex():
            return instr.op
        case Jump():
            return instr.kind
        case Phi() | Call():
            return type(instr).__name__.lower()
    return ""
