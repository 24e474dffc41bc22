"""How each variable is used: what loads, stores and copies it, and whether its address escapes."""

from __future__ import annotations

from nirkit.ir.core.access import PLAIN, VOLATILE
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    Deref,
    Intrinsic,
    Opaque,
)
from nirkit.ir.core.modes import FUNCTION_TEMP
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.core.types import Numeric, Operand
from nirkit.ir.ops.effects import is_plain
from nirkit.ir.ops.intrinsics import COPY_DEREF, LOAD_DEREF, STORE_DEREF
from nirkit.passes.analysis.cache import USAGE, cached


class Usage:
    """Unless it `escapes`, the four lists of accesses are all that can touch the variable."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.functions: list[Function] = []
        self.derefs: list[Deref] = []  # each after its parent
        self.loads: list[Intrinsic] = []
        self.stores: list[Intrinsic] = []
        self.copies_in: list[Intrinsic] = []
        self.copies_out: list[Intrinsic] = []
        self.escapes = False
        self.volatile = variable.access & VOLATILE != 0
        self.indirect = False  # some array or matrix in it has a dynamic index

    @property
    def plain(self) -> bool:
        """Whether its accesses may be rewritten at will."""
        return not self.escapes and not self.volatile

    @property
    def written(self) -> bool:
        return self.escapes or len(self.stores) > 0 or len(self.copies_in) > 0

    def add(self, root: Deref) -> None:
        derefs = self.derefs
        position = len(derefs)
        derefs.append(root)
        while position < len(derefs):
            deref = derefs[position]
            position += 1
            use = deref.first_use
            while use is not None:
                self._add_user(deref, use.user, use is use.user.srcs[0])
                use = use.next_use

    def remove_unused_derefs(self) -> None:
        for deref in reversed(self.derefs):
            if deref.first_use is None and not deref.removed:
                deref.remove()

    def _add_user(self, deref: Deref, user: Instr, first: bool) -> None:
        if isinstance(user, Intrinsic):
            if (user.access is not PLAIN or user.source_access is not PLAIN) and not is_plain(user):
                self.volatile = True
            if user.info is LOAD_DEREF:
                self.loads.append(user)
            elif user.info is STORE_DEREF and first:
                self.stores.append(user)
            elif user.info is COPY_DEREF:
                (self.copies_in if first else self.copies_out).append(user)
            else:
                self.escapes = True
        elif isinstance(user, Deref) and user.kind not in (DEREF_CAST, DEREF_PTR_AS_ARRAY):
            self.derefs.append(user)
            if user.kind == DEREF_STRUCT:
                member = user.member
                if member is not None and member.access & VOLATILE:
                    self.volatile = True
            elif user.kind == DEREF_ARRAY and not isinstance(deref.type, Numeric):
                if user.constant_index() < 0:
                    self.indirect = True
        else:
            self.escapes = True


def local_usage(function: Function) -> dict[Variable, Usage]:
    """The locals that the function mentions, in order of first mention."""
    return cached(USAGE, function, _scan_locals)


def _scan_locals(function: Function) -> dict[Variable, Usage]:
    found: dict[Variable, Usage] = {}
    if function.locals:
        _scan(function, FUNCTION_TEMP, found)
    return found


def shader_usage(shader: Shader, modes: int) -> dict[Variable, Usage]:
    """The variables of these modes that anything in the module mentions."""
    found: dict[Variable, Usage] = {}
    has_globals = False
    for variable in shader.variables:
        has_globals = has_globals or variable.mode & modes != 0
        if isinstance(variable.initializer, Variable):
            _add_operands([variable.initializer], modes, found)
        for decoration in variable.decorations:
            _add_operands(decoration.operands, modes, found)
    for symbol in shader.symbols:
        _add_operands(symbol.operands, modes, found)
    for function in shader.functions:
        if has_globals:
            _scan(function, modes & ~FUNCTION_TEMP, found)
        if modes & FUNCTION_TEMP:
            found.update(local_usage(function))
    return found


def drop_variables(shader: Shader, doomed: set[Variable]) -> None:
    """Take variables that nothing mentions any more out of every list."""
    shader.variables = [each for each in shader.variables if each not in doomed]
    for function in shader.functions:
        function.locals = [each for each in function.locals if each not in doomed]
    for entry in shader.entry_points:
        entry.interface = [each for each in entry.interface if each not in doomed]


def _scan(function: Function, modes: int, found: dict[Variable, Usage]) -> None:
    for block in function.blocks():
        instr = block.first
        while instr is not None:
            if isinstance(instr, Deref):
                variable = instr.variable
                if variable is not None and variable.mode & modes:
                    usage = _usage_of(variable, found)
                    if not usage.functions or usage.functions[-1] is not function:
                        usage.functions.append(function)
                    usage.add(instr)
            elif isinstance(instr, Opaque):
                _add_operands(instr.operands, modes, found)
            instr = instr.next


def _add_operands(operands: list[Operand], modes: int, found: dict[Variable, Usage]) -> None:
    for operand in operands:
        if isinstance(operand, Variable) and operand.mode & modes:
            _usage_of(operand, found).escapes = True


def _usage_of(variable: Variable, found: dict[Variable, Usage]) -> Usage:
    usage = found.get(variable)
    if usage is None:
        usage = found[variable] = Usage(variable)
    return usage
