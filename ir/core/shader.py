"""A module: its variables, functions and entry points."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import PLAIN, Access
from nirkit.ir.core.debug import DebugInfo, DebugNode, Home
from nirkit.ir.core.graph import Block, Body, Instr
from nirkit.ir.core.modes import FUNCTION_TEMP
from nirkit.ir.core.types import Declaration, Decoration, Operand, Symbol, Type
from nirkit.ir.limits import allow_deep_nesting

# The analyses that a function caches, as bits of `Function.analyses`.
CFG: Final = 1 << 0
DOMINANCE: Final = 1 << 1
LOOPS: Final = 1 << 2
CONTROL_FLOW: Final = CFG | DOMINANCE | LOOPS
# The values, blocks and constructs that print as `con`. Lower bits are `passes/analysis`'s.
UNIFORM_MARKS: Final = 1 << 24

LATE_RULES_DONE: Final = "late_rules_done"  # a key of `Shader.info`
# Another, for OpenGL: what the author left unnumbered, as in "in uv, out colour, binding albedo".
NUMBERED_BY_NAME: Final = "numbered_by_name"


class Variable(Declaration):
    def __init__(self, name: str, type: Type, mode: int) -> None:
        super().__init__(name, type)
        self.mode = mode
        self.storage_class = ""  # SPIR-V's name, where it is not the usual one for the mode
        self.descriptor_set = -1
        self.binding = -1
        self.slot = ""  # Mesa's spelling of the location, where no other field gives it
        self.driver_location = 0
        self.initializer: Operand | None = None  # a Constant or a Symbol
        self.homes: tuple[Home, ...] = ()  # `copy` leaves them out: a copy may hold other things

    def copy(self) -> Variable:
        twin = Variable(self.name, self.type, self.mode)
        twin.qualify_like(self)
        twin.storage_class = self.storage_class
        twin.descriptor_set = self.descriptor_set
        twin.binding = self.binding
        twin.slot = self.slot
        twin.driver_location = self.driver_location
        twin.initializer = self.initializer
        return twin


class Parameter:
    """What `load_param` fetches.

    With a `mode` it is a deref of `type`, which the callee casts; aggregates, handles and the
    slot for the result are all passed so. Mesa's dumps give neither type nor mode.

    One that is `by_value` points to an aggregate that nothing writes during the call, so a target
    may pass the contents instead.
    """

    def __init__(
        self, name: str, bit_size: int, components: int, type: Type | None = None, mode: int = 0
    ) -> None:
        self.name = name
        self.bit_size = bit_size
        self.components = components
        self.type = type
        self.mode = mode
        self.by_value = False
        self.access: Access = PLAIN


class Function:
    """A local's initialiser applies at each call.

    A scalar, vector or pointer `result` is the source of each return, and the value of a call. An
    aggregate one is written through the first parameter, which no other argument may overlap, and
    whose contents are undefined at first. In Mesa's dumps there is no `result`, only a parameter.
    """

    def __init__(self, shader: Shader, name: str) -> None:
        self.shader = shader
        self.name = name
        self.parameters: list[Parameter] = []
        self.result: Type | None = None
        self.locals: list[Variable] = []
        self.body = Body()
        self.defined = True  # false for a declaration with no `impl`
        self.hints: list[str] = []  # SPIR-V's function control: "Inline", "DontInline"...
        self.debug: DebugNode | None = None  # its DebugFunction
        self.analyses = 0
        self.analysis_results: dict[int, object] = {}  # by bit; true only while that bit is set

    @property
    def returns_value(self) -> bool:
        return self.result is not None and self.result.components > 0

    @property
    def returns_aggregate(self) -> bool:
        return self.result is not None and self.result.components == 0

    def blocks(self) -> list[Block]:
        return self.body.blocks()

    def instructions(self) -> list[Instr]:
        return self.body.instructions()

    def add_local(self, name: str, type: Type) -> Variable:
        variable = Variable(name, type, FUNCTION_TEMP)
        self.locals.append(variable)
        return variable

    def invalidate(self) -> None:
        """Forget the cached analyses, after an edit."""
        self.analyses = 0


class EntryPoint:
    """`modes` are SPIR-V's execution modes.

    `interface` holds the variables that it lists; a back end adds those that it uses.
    """

    def __init__(self, name: str, stage: str, function: Function) -> None:
        self.name = name
        self.stage = stage  # Mesa's name in lower case: "vertex", "tess_ctrl", "closest_hit"...
        self.function = function
        self.execution_model = ""  # SPIR-V's name, where it is not the usual one for the stage
        self.modes: list[Decoration] = []
        self.interface: list[Variable] = []


class Environment:
    """What a module that came from SPIR-V needs in order to leave as the same kind of module."""

    def __init__(self) -> None:
        self.version = 0x10000
        self.capabilities: list[str] = []
        self.extensions: list[str] = []
        self.addressing_model = "Logical"
        self.memory_model = "GLSL450"
        self.debug: list[Decoration] = []  # OpSource and its kin, each named by its instruction

    def copy(self) -> Environment:
        twin = Environment()
        twin.version = self.version
        twin.capabilities = list(self.capabilities)
        twin.extensions = list(self.extensions)
        twin.addressing_model = self.addressing_model
        twin.memory_model = self.memory_model
        twin.debug = list(self.debug)
        return twin


class Shader:
    """Entry points share the variables and the functions. Functions do not recurse."""

    def __init__(self) -> None:
        allow_deep_nesting()
        self.info: dict[str, str] = {}  # header keys that have no field of their own
        self.environment: Environment | None = None
        self.debug: DebugInfo | None = None
        self.symbols: list[Symbol] = []  # each after those that it refers to
        self.variables: list[Variable] = []
        self.functions: list[Function] = []
        self.entry_points: list[EntryPoint] = []

    @property
    def stage(self) -> str:
        """The stage of the first entry point."""
        return self.entry_points[0].stage if self.entry_points else "none"

    @property
    def late_rules_done(self) -> bool:
        """Whether it has been lowered for good: the main rules would undo that."""
        return self.info.get(LATE_RULES_DONE) == "true"

    def add_capability(self, name: str) -> None:
        """For a lowering that the user has asked for, and that brings in a SPIR-V feature."""
        listed = [] if self.environment is None else self.environment.capabilities
        if listed and name not in listed:
            listed.append(name)

    def add_function(self, name: str) -> Function:
        function = Function(self, name)
        self.functions.append(function)
        return function
