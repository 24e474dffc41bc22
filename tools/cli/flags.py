"""The flags that more than one tool takes, each declared once.

Give a flag that may be repeated the default None.
"""

from collections.abc import Iterable
from typing import Annotated

from typer import Argument, Option

from nirkit.tools.cli import completion

Source = Annotated[
    str, Argument(metavar="IN", show_default=False, help="The input; - or nothing is stdin.")
]
Output = Annotated[
    str, Option("-o", metavar="FILE", show_default=False, help="The output; - is stdout.")
]
Jobs = Annotated[int, Option("-j", metavar="N", min=1, help="Work in N processes.")]

# Import
Stage = Annotated[
    str,
    Option(
        "-stage",
        metavar="STAGE",
        autocompletion=completion.stages,
        show_default=False,
        help="The stage (vert, frag, comp, ...), where the file name does not say or the file "
        "holds several.",
    ),
]
Entry = Annotated[
    str, Option("-entry", metavar="NAME", show_default=False, help="The entry point to take.")
]
Defines = Annotated[list[str] | None, Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")]
DebugInfo = Annotated[bool, Option("-g", help="Compile GLSL or HLSL with debug information.")]
IncludeFolders = Annotated[
    list[str] | None, Option("-I", metavar="DIR", help="Look here for #include files.")
]
TargetEnv = Annotated[
    str,
    Option(
        "-target-env",
        metavar="ENV",
        show_default=False,
        help="Compile source for vulkan1.0 to vulkan1.4, or opengl. By default, the source's "
        "version and declarations decide.",
    ),
]

# Optimisation
Optimize = Annotated[bool, Option("-O", help="Run the optimisation pipeline.")]
Passes = Annotated[
    list[str] | None,
    Option(
        "-pass",
        metavar="A[,B]",
        autocompletion=completion.passes,
        help="Run these passes, in this order.",
    ),
]
RuleFiles = Annotated[
    list[str] | None, Option("-rules", metavar="FILE", help="Add the rules of a .rules file.")
]
Exact = Annotated[bool, Option("-exact", help="Make no rewrite that could change a result's bits.")]
NoReassociate = Annotated[
    bool, Option("-no-reassociate", help="Keep the grouping of sums and products.")
]
PruneInterface = Annotated[
    bool, Option("-prune-interface", help="Remove inputs and resources that nothing uses.")
]
SpecConstants = Annotated[
    list[str] | None,
    Option("-spec-const", metavar="ID=VALUE", help="Fix a specialisation constant's value."),
]
Strip = Annotated[bool, Option("-strip", help="Remove names and source locations.")]
Plugins = Annotated[
    list[str] | None,
    Option("-load", metavar="FILE.py", help="Load the passes and targets that a file defines."),
]

# Lowering and code generation
Target = Annotated[
    str,
    Option(
        "-target",
        metavar="TARGET",
        autocompletion=completion.targets,
        help="spirv, llvm, object, vec4, or a plug-in's target.",
    ),
]
TargetOptions = Annotated[
    list[str] | None,
    Option(
        "-option",
        metavar="NAME",
        autocompletion=completion.options,
        help="Set a lowering option, such as lower_fdiv.",
    ),
]
Registers = Annotated[
    int, Option("-registers", metavar="N", min=1, help="How many registers the vec4 machine has.")
]


def split_commas(values: Iterable[str] | None) -> list[str]:
    """`-pass a,b -pass c` as one list."""
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]
