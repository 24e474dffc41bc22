"""nirkit: Mesa's NIR shader IR as a text format, with small tools.

The names in `__all__` are the whole public API; docs/python.md describes them. Every submodule is
internal. This file is installed as `nirkit/__init__.py`, and every tool imports it, so each name is
imported only when it is first used.
"""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Type checkers need each name imported as itself; `_HOMES` says the same for run time.
if TYPE_CHECKING:
    from nirkit.backend.options import define_option as define_option
    from nirkit.backend.target import register_target as register_target
    from nirkit.ir.core.constructs import Case as Case
    from nirkit.ir.core.constructs import If as If
    from nirkit.ir.core.constructs import Loop as Loop
    from nirkit.ir.core.constructs import Switch as Switch
    from nirkit.ir.core.graph import Block as Block
    from nirkit.ir.core.graph import Body as Body
    from nirkit.ir.core.graph import Instr as Instr
    from nirkit.ir.core.graph import Jump as Jump
    from nirkit.ir.core.graph import Lanes as Lanes
    from nirkit.ir.core.graph import Phi as Phi
    from nirkit.ir.core.graph import Src as Src
    from nirkit.ir.core.instructions import Alu as Alu
    from nirkit.ir.core.instructions import Call as Call
    from nirkit.ir.core.instructions import Const as Const
    from nirkit.ir.core.instructions import Deref as Deref
    from nirkit.ir.core.instructions import Intrinsic as Intrinsic
    from nirkit.ir.core.instructions import LoadSymbol as LoadSymbol
    from nirkit.ir.core.instructions import Opaque as Opaque
    from nirkit.ir.core.instructions import Tex as Tex
    from nirkit.ir.core.instructions import Undef as Undef
    from nirkit.ir.core.numbers import bits_to_float as bits_to_float
    from nirkit.ir.core.shader import Function as Function
    from nirkit.ir.core.shader import Shader as Shader
    from nirkit.ir.core.shader import Variable as Variable
    from nirkit.ir.core.types import Type as Type
    from nirkit.ir.edit.builder import Builder as Builder
    from nirkit.ir.edit.builder import after as after
    from nirkit.ir.edit.builder import at_end as at_end
    from nirkit.ir.edit.builder import at_start as at_start
    from nirkit.ir.edit.builder import before as before
    from nirkit.ir.edit.builder import lane as lane
    from nirkit.ir.errors import NirError as NirError
    from nirkit.ir.errors import NirWarning as NirWarning
    from nirkit.ir.exec.judge import Comparison as Comparison
    from nirkit.passes.context import Context as Context
    from nirkit.tools.api.compile import clone as clone
    from nirkit.tools.api.compile import compare as compare
    from nirkit.tools.api.compile import emit as emit
    from nirkit.tools.api.compile import interpret as interpret
    from nirkit.tools.api.compile import load as load
    from nirkit.tools.api.compile import lower as lower
    from nirkit.tools.api.compile import optimize as optimize
    from nirkit.tools.api.compile import parse as parse
    from nirkit.tools.api.compile import run_passes as run_passes
    from nirkit.tools.api.compile import to_text as to_text
    from nirkit.tools.api.compile import validate as validate
    from nirkit.tools.api.extend import define_intrinsic as define_intrinsic
    from nirkit.tools.api.extend import define_opcode as define_opcode
    from nirkit.tools.api.extend import function_pass as function_pass
    from nirkit.tools.api.extend import shader_pass as shader_pass
    from nirkit.tools.api.indices import get_index as get_index
    from nirkit.tools.api.indices import set_index as set_index
    from nirkit.tools.api.queries import Analysis as Analysis
    from nirkit.tools.api.queries import can_move as can_move
    from nirkit.tools.api.queries import can_speculate as can_speculate
    from nirkit.tools.api.queries import kind_of as kind_of
    from nirkit.tools.api.queries import mode_of as mode_of

_HOMES = {
    "backend.options": "define_option",
    "backend.target": "register_target",
    "ir.edit.builder": "Builder after at_end at_start before lane",
    "ir.errors": "NirError NirWarning",
    "ir.core.constructs": "Case If Loop Switch",
    "ir.core.graph": "Block Body Instr Jump Lanes Phi Src",
    "ir.core.instructions": "Alu Call Const Deref Intrinsic LoadSymbol Opaque Tex Undef",
    "ir.exec.judge": "Comparison",
    "ir.core.numbers": "bits_to_float",
    "ir.core.shader": "Function Shader Variable",
    "passes.context": "Context",
    "tools.api.compile": """
        clone compare emit interpret load lower optimize parse run_passes to_text validate
    """,
    "ir.core.types": "Type",
    "tools.api.indices": "get_index set_index",
    "tools.api.queries": "Analysis can_move can_speculate kind_of mode_of",
    "tools.api.extend": "define_intrinsic define_opcode function_pass shader_pass",
}

if not TYPE_CHECKING:  # so that a misspelt name is a type error
    __all__ = [name for names in _HOMES.values() for name in names.split()]

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = found = getattr(import_module(f"nirkit.{home}"), name)
                return found
        raise AttributeError(f"module 'nirkit' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
