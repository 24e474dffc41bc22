"""Replace a pointer that travelled as a value by the deref that it was made from.

Where phis or selects choose among several, integers make the same journey: one says which variable
it is, and the others hold its indices. Each use then branches on the first. An operation that takes
derivatives must not move into a branch, so it is done on every candidate, and one result is chosen.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Phi, Src
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    Alu,
    Const,
    Deref,
    Intrinsic,
    Opaque,
    Tex,
    Undef,
)
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.core.types import Pointer, Struct, Type, without_arrays
from nirkit.ir.edit.builder import Builder, after, at_end, before
from nirkit.ir.edit.clone import Cloner
from nirkit.ir.errors import NirError
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.ir.spirv.features import Features
from nirkit.ir.spirv.opcodes import BCSEL
from nirkit.ir.spirv.vocabulary import STORAGE_MODES


def may_be_value(mode: int, features: Features) -> bool:
    """Whether SPIR-V lets a pointer to this memory be stored and chosen between."""
    if mode == modes.SSBO and features.allows("VariablePointersStorageBuffer"):
        return True
    if mode & (modes.SSBO | modes.SHARED):
        return features.allows("VariablePointers")
    return mode & (modes.GLOBAL | modes.OTHER) != 0


def is_illegal_copy(instr: Instr, features: Features) -> bool:
    origin = _origin(instr)
    return origin is not None and not may_be_value(origin.mode, features)


def is_illegal_cast(deref: Deref, features: Features) -> bool:
    if deref.kind != DEREF_CAST or may_be_value(deref.mode, features):
        return False
    value = deref.srcs[0].value
    if isinstance(value, Intrinsic):
        return value.info is LOAD_DEREF and isinstance(value.deref().type, Pointer)
    is_traceable = isinstance(value, (Undef, Const)) or len(_choices(value)) > 0
    is_ours = value.bit_size == 64 and not (features.is_open and isinstance(value, Const))
    return is_ours and (is_traceable or _origin(value) is not None)


def resolve(function: Function, features: Features) -> dict[Instr, str]:
    """The casts that are left, each with the reason."""
    left: dict[Instr, str] = {}
    for instr in function.instructions():
        if isinstance(instr, Deref) and is_illegal_cast(instr, features):
            problem = _resolve_cast(instr)
            if problem:
                left[instr] = problem
    return left


def refuse_leftovers(shader: Shader, features: Features) -> None:
    for variable in shader.variables + [each for f in shader.functions for each in f.locals]:
        if variable.mode & modes.TEMPORARY and _holds_illegal_pointer(variable.type, features):
            raise NirError(
                f"the module cannot be made legal for Vulkan: '{variable.name}' holds a resource, "
                "and cannot be taken apart"
            )


def _holds_illegal_pointer(type: Type, features: Features) -> bool:
    pending, seen = [type], {type}
    while pending:
        inner = without_arrays(pending.pop())
        if isinstance(inner, Struct):
            pending += [member.type for member in inner.members if member.type not in seen]
            seen.update([member.type for member in inner.members])
        elif isinstance(inner, Pointer):
            if not may_be_value(STORAGE_MODES.get(inner.storage, modes.OTHER), features):
                return True
    return False


def _origin(value: Instr) -> Deref | None:
    if isinstance(value, Opaque) and value.op == "OpCopyObject" and value.srcs:
        source = value.srcs[0].value
        if isinstance(source, Deref) and isinstance(value.result_type, Pointer):
            return source
    return None


def _choices(value: Instr) -> list[Src]:
    if isinstance(value, Alu) and value.op is BCSEL:
        return value.srcs[1:]
    return value.srcs if isinstance(value, Phi) else []


def _resolve_cast(cast: Deref) -> str:
    """What is wrong, if it cannot be done yet."""
    web = [cast.srcs[0].value]
    seen = set(web)
    origins: dict[Instr, Deref] = {}
    for value in web:  # grows as it is walked
        origin = _origin(value)
        if origin is not None and origin.root().variable is not None:
            origins[value] = origin
        elif not _choices(value) and not isinstance(value, (Undef, Const)):
            return f"which resource '{_name(cast, value)}' holds is not known until it runs"
        for src in _choices(value):
            if src.value not in seen:
                seen.add(src.value)
                web.append(src.value)
    if not origins:
        return f"'{_name(cast, cast)}' is used before any resource is assigned to it"
    if len(web) == 1:
        candidates = _Candidates([origins[web[0]]], None, {})
    else:
        candidates = _follow_choices(web, origins)
    _redirect_uses(cast, candidates)
    return ""


def _name(cast: Deref, value: Instr) -> str:
    if isinstance(value, Intrinsic) and value.info is LOAD_DEREF:
        variable = value.deref().root().variable
        if variable is not None and variable.name:
            return variable.name
    return cast.name or f"a {cast.type.name}"


class _Candidates:
    """`choice` is a position in `derefs`. `indices` replaces their indices, by depth."""

    def __init__(
        self, derefs: list[Deref], choice: Instr | None, indices: dict[int, Instr]
    ) -> None:
        self.derefs = derefs
        self.choice = choice
        self.indices = indices

    def build(self, builder: Builder, position: int) -> Deref:
        if self.choice is None:
            return self.derefs[position]
        path = self.derefs[position].path()
        assert path[0].variable is not None
        deref = builder.deref_var(path[0].variable)
        for depth, step in enumerate(path[1:]):
            if len(step.srcs) > 1:
                deref = builder.deref_array(deref, self.indices[depth])
            else:
                deref = builder.follow(deref, [step])
        return deref


def _follow_choices(web: list[Instr], origins: dict[Instr, Deref]) -> _Candidates:
    """Constant indices stay so: a dynamic one needs a feature that the device may lack."""
    positions: dict[tuple[object, ...], int] = {}
    derefs: list[Deref] = []
    choices: dict[Instr, Instr] = {}
    indices: dict[int, dict[Instr, Instr]] = {}
    for value, origin in origins.items():
        path, builder = origin.path(), after(value)
        key = (path[0].variable, *[-1 if len(step.srcs) > 1 else step.index for step in path])
        if key not in positions:
            positions[key] = len(derefs)
            derefs.append(origin)
        choices[value] = builder.integer(positions[key])
        for depth, step in enumerate(path[1:]):
            if step.kind == DEREF_ARRAY and len(step.srcs) > 1:
                index = step.srcs[1].value
                narrow = index if index.bit_size == 32 else builder.alu("u2u32", index)
                indices.setdefault(depth, {})[value] = narrow
    mirrored = {depth: _mirror(web, values) for depth, values in indices.items()}
    return _Candidates(derefs, _mirror(web, choices), mirrored)


def _mirror(web: list[Instr], leaves: dict[Instr, Instr]) -> Instr:
    """The same choices as `web` makes, among integers. A leaf that has none gets 0."""
    twins = dict(leaves)
    for value in web:
        if isinstance(value, Phi):
            twins[value] = Phi(32, 1)
            value.block.insert(twins[value], value)
        elif value not in twins:
            builder = after(value)
            twins[value] = zero = builder.integer(0)
            if _choices(value):
                twins[value] = builder.alu("bcsel", value.srcs[0], zero, zero)
    for value in web:
        twin = twins[value]
        for position, src in enumerate(_choices(value)):
            if isinstance(twin, Phi):
                twin.add_incoming(src.block, twins[src.value])
            else:
                twin.srcs[position + 1].set(twins[src.value])
    return twins[web[0]]


def _redirect_uses(cast: Deref, candidates: _Candidates) -> None:
    derefs = [cast]
    users: dict[Instr, None] = {}
    for deref in derefs:  # grows as it is walked
        for use in deref.uses():
            if isinstance(use.user, Deref) and use.user.kind != DEREF_CAST:
                derefs.append(use.user)
            else:
                users[use.user] = None
    reached = set(derefs)
    for user in users:
        if len(candidates.derefs) == 1:
            _retarget(user, reached, candidates, 0)
        else:
            _repeat_for_each(user, reached, candidates)
    for deref in reversed(derefs):
        deref.remove()


def _retarget(user: Instr, reached: set[Deref], candidates: _Candidates, position: int) -> None:
    builder = before(user)
    for src in user.srcs:
        value = src.value
        if isinstance(value, Deref) and value in reached:
            src.set(builder.follow(candidates.build(builder, position), value.path()[1:]))


def _repeat_for_each(user: Instr, reached: set[Deref], candidates: _Candidates) -> None:
    assert candidates.choice is not None
    result: Instr | None = None
    for position in range(len(candidates.derefs)):
        builder = before(user)
        is_chosen = builder.alu("ieq", candidates.choice, builder.integer(position))
        twin = Cloner().clone_instr(user)
        if _takes_derivatives(user):
            builder.insert(twin)
            result = twin if result is None else builder.alu("bcsel", is_chosen, twin, result)
        else:
            branch = builder.begin_if(is_chosen)
            builder.insert(twin)
            if user.components:
                otherwise = result or at_end(branch.else_body.last).undef(
                    user.bit_size, user.components
                )
                result = builder.if_phi(branch, twin, otherwise)
        _retarget(twin, reached, candidates, position)
    if result is not None:
        user.replace_uses(result)
    user.remove()


def _takes_derivatives(instr: Instr) -> bool:
    return isinstance(instr, Tex) and instr.op in ("tex", "txb", "lod")
