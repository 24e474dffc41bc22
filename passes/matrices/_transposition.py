"""Declare the transposes that `flip-matrices` reads: a built-in's partner, or a user's matrix."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import DEREF_ARRAY, DEREF_STRUCT, Deref, Intrinsic
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.transposes import (
    BUILTIN_MATRICES,
    HEADER_KEY,
    SUFFIX,
    builtin_source,
    matrix_paths,
    recorded_paths,
)
from nirkit.ir.core.types import (
    Array,
    Declaration,
    Matrix,
    Member,
    Struct,
    Type,
    array,
    matrix,
    numeric,
    without_arrays,
)
from nirkit.ir.edit.builder import before, lane
from nirkit.ir.ops.intrinsics import INTRINSICS, LOAD_DEREF
from nirkit.passes.analysis.variable_usage import drop_variables, shader_usage
from nirkit.passes.lowering._access import remove_access

_UNIFORMS: Final = modes.UNIFORM | modes.UBO | modes.PUSH_CONST
_LOAD_UNIFORM: Final = INTRINSICS["load_uniform"]


class Partners:
    """Hands out the built-ins that hold transposes, and then declares no more than is read."""

    def __init__(self, shader: Shader) -> None:
        self._shader = shader
        self._originals: set[Variable] = set()
        self._least_lengths: dict[Variable, int] = {}  # of the arrays that are new or have grown

    def of(self, variable: Variable) -> Variable | None:
        """None if this is no such built-in."""
        name = variable.name
        wanted = name + SUFFIX if name in BUILTIN_MATRICES else builtin_source(name)
        if not wanted or variable.mode != modes.UNIFORM:
            return None
        found = [v for v in self._shader.variables if v.name == wanted and v.mode == modes.UNIFORM]
        partner = found[0] if found else self._declare(wanted, variable)
        if not self._can_stand_in(partner, variable.type):
            return None
        self._originals.add(variable)
        return partner

    def trim(self) -> None:
        """Drop the originals that nothing reads, and end each array at its last element in use."""
        if not self._originals:
            return
        usages = shader_usage(self._shader, modes.UNIFORM)
        for partner, least in self._least_lengths.items():
            usage, type = usages.get(partner), partner.type
            if usage is None or usage.escapes or usage.copies_out or not isinstance(type, Array):
                continue
            used = [each.constant_index() for each in usage.derefs if len(each.path()) == 2]
            if used and min(used) >= 0 and max(used) < type.length:
                partner.type = array(type.element, max(least, max(used) + 1), type.stride)
                _retype(usage.derefs)
        # A load by slot names no variable, and may be reading any of them.
        instrs = [i for function in self._shader.functions for i in function.instructions()]
        if not any([isinstance(i, Intrinsic) and i.info is _LOAD_UNIFORM for i in instrs]):
            drop_variables(self._shader, self._originals - usages.keys())

    def _declare(self, name: str, original: Variable) -> Variable:
        partner = original.copy()
        partner.name, partner.slot = name, ""
        partner.location = _free_location(self._shader)
        self._shader.variables.append(partner)
        self._least_lengths[partner] = 1
        for entry in self._shader.entry_points:
            if original in entry.interface:
                entry.interface.append(partner)
        return partner

    def _can_stand_in(self, partner: Variable, type: Type) -> bool:
        """An array that was cut to the elements in use grows to the other's length."""
        own = partner.type
        if not (isinstance(own, Array) and isinstance(type, Array) and own.element is type.element):
            return own is type
        if own.length < type.length:
            self._least_lengths.setdefault(partner, own.length)
            partner.type, partner.location = type, _free_location(self._shader)
            _retype(_derefs(self._shader).get(partner, []))
        return True


def _free_location(shader: Shader) -> int:
    uniforms = [v for v in shader.variables if v.mode == modes.UNIFORM and v.location >= 0]
    return max([-1, *[each.location + _locations(each.type) for each in uniforms]])


def _locations(type: Type) -> int:
    if isinstance(type, Struct):
        return sum([_locations(member.type) for member in type.members])
    return type.length * _locations(type.element) if isinstance(type, Array) else 1


class Transposer:
    """Collects users' matrices, then changes their declarations and every access to them."""

    def __init__(self, shader: Shader) -> None:
        self._shader = shader
        self._derefs = _derefs(shader)
        self._recorded = recorded_paths(shader)
        self._answers: dict[tuple[Variable, tuple[int, ...]], bool] = {}
        self._uses_of_path: dict[str, int] = {}
        for variable in shader.variables:
            for path, _ in matrix_paths(variable) if variable.mode & _UNIFORMS else []:
                self._uses_of_path[path] = self._uses_of_path.get(path, 0) + 1

    def request(self, deref: Deref) -> bool:
        """Whether the matrix at `deref` will be transposed."""
        variable = deref.root().variable
        assert variable is not None
        key = (variable, _members(deref))
        if key not in self._answers:
            self._answers[key] = self._may_change(variable, key[1])
        return self._answers[key]

    def apply(self) -> None:
        chosen = [key for key, answer in self._answers.items() if answer]
        if not chosen:
            return
        for variable, members in chosen:
            self._recorded.append(_path(variable, members))
            derefs = [deref for deref in self._derefs[variable] if not deref.removed]
            _transpose(variable, members)
            loads = [
                use.user
                for deref in derefs
                if _members(deref) == members
                for use in deref.uses()
                if isinstance(use.user, Intrinsic)
            ]
            _retype(derefs)
            for load in loads:
                _load_transposed(load)
        self._shader.info[HEADER_KEY] = ", ".join(self._recorded)

    def _may_change(self, variable: Variable, members: tuple[int, ...]) -> bool:
        if not variable.mode & _UNIFORMS or variable.initializer is not None:
            return False
        path = _path(variable, members)
        is_listable = all([letter.isalnum() or letter in "_." for letter in path])
        if self._uses_of_path[path] > 1 or path in self._recorded or not is_listable:
            return False
        if path.startswith("gl_") and path != "gl_NormalMatrix":  # which alone has no partner
            return False
        for deref in self._derefs[variable]:
            steps = _members(deref)
            if steps == members[: len(steps)] and not _is_only_read(deref):
                return False
        return True


def _is_only_read(deref: Deref) -> bool:
    for use in deref.uses():
        user = use.user
        if isinstance(user, Intrinsic):
            if user.info is not LOAD_DEREF:
                return False
        elif not (isinstance(user, Deref) and user.kind in (DEREF_STRUCT, DEREF_ARRAY)):
            return False
    return True


def _derefs(shader: Shader) -> dict[Variable, list[Deref]]:
    found: dict[Variable, list[Deref]] = {}
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Deref) and instr.mode & _UNIFORMS:
                variable = instr.root().variable
                if variable is not None:
                    found.setdefault(variable, []).append(instr)
    return found


def _members(deref: Deref) -> tuple[int, ...]:
    return tuple([step.index for step in deref.path() if step.kind == DEREF_STRUCT])


def _path(variable: Variable, members: tuple[int, ...]) -> str:
    chain: list[Declaration] = [variable]
    for index in members:
        struct = without_arrays(chain[-1].type)
        assert isinstance(struct, Struct)
        chain.append(struct.members[index])
    return next(path for path, found in matrix_paths(variable) if found == chain)


def _retype(derefs: list[Deref]) -> None:
    for deref in derefs:
        parent = deref.parent
        if deref.variable is not None:
            deref.type = deref.variable.type
        elif parent is not None:
            deref.type = parent.type.child(deref.index)


def _load_transposed(load: Intrinsic) -> None:
    """The load still names a column, or an element, of the matrix as it was."""
    builder, path = before(load), load.deref().path()
    at = next(at for at, step in enumerate(path) if isinstance(step.type, Matrix))
    column, access = path[at + 1], load.access.aligned(0)
    if len(path) > at + 2:
        load.replace_uses(builder.load(builder.follow(path[at], [path[at + 2], column]), access))
    else:
        lanes: list[Lanes] = []
        for index in range(load.components):
            row = builder.deref_array(path[at], index)
            if 0 <= column.constant_index() < row.type.components:
                lanes.append(lane(builder.load(row, access), column.constant_index()))
            else:
                lanes.append(lane(builder.load(builder.follow(row, [column]), access), 0))
        load.replace_uses(builder.vec(lanes))
    remove_access(load)


class _Growth:
    """How many more bytes something takes, and any stricter alignment that it needs now."""

    def __init__(self) -> None:
        self.bytes = 0
        self.alignment = 1


def _transpose(declaration: Declaration, members: tuple[int, ...]) -> _Growth:
    growth = _Growth()
    if isinstance(declaration, Variable):
        declaration.homes = ()  # a debugger would show the matrix transposed
    declaration.type = _changed(declaration, declaration.type, members, growth)
    return growth


def _changed(holder: Declaration, type: Type, members: tuple[int, ...], growth: _Growth) -> Type:
    if isinstance(type, Array):
        element = _changed(holder, type.element, members, growth)
        stride = _round_up(type.stride + growth.bytes, growth.alignment) if type.stride else 0
        growth.bytes = (stride - type.stride) * type.length
        return array(element, type.length, stride, type.length_symbol)
    if isinstance(type, Struct):
        return _changed_struct(type, members, growth)
    assert isinstance(type, Matrix)
    bits, rows = type.column.bit_size, type.column.components
    if holder.matrix_stride:
        stride = max(holder.matrix_stride, bits // 8 * (2 if type.length == 2 else 4))
        growth.bytes = max(0, rows * stride - type.length * holder.matrix_stride)
        growth.alignment = stride if stride > holder.matrix_stride else 1
        holder.matrix_stride = stride
    return matrix(numeric("float", bits, type.length), rows)


def _changed_struct(type: Struct, members: tuple[int, ...], growth: _Growth) -> Struct:
    twin = Struct(type.name)
    twin.decorations, twin.inferred = type.decorations, type.inferred
    for member in type.members:
        twin.add(Member(member.name, member.type))
        twin.members[-1].qualify_like(member)
    changed = twin.members[members[0]]
    inner = _transpose(changed, members[1:])
    if changed.offset >= 0:
        start, growth.alignment = changed.offset, inner.alignment
        changed.offset = _round_up(start, inner.alignment)
        # Later members move by whole vec4s, which keeps each of them aligned.
        growth.bytes = _round_up(inner.bytes + changed.offset - start, max(16, inner.alignment))
        for member in twin.members:
            if member is not changed and member.offset > start:
                member.offset += growth.bytes
    return twin


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit
