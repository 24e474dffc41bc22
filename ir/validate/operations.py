"""Check an intrinsic or a texture operation against its entry in the table."""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import DEREF_WILDCARD, Deref, Intrinsic, Tex
from nirkit.ir.core.op_info import (
    FIRST_SOURCE,
    HANDLE,
    HAS_WRITE_MASK,
    POINTEE,
    STORES,
    OpInfo,
    ValueType,
)
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import SAMPLER, Image, same_shape, without_arrays
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import COPY_DEREF, LOAD_PARAM
from nirkit.ir.ops.texture import texture_op
from nirkit.ir.validate.fault import (
    describe,
    expect_shape,
    expect_sources,
    fault,
    is_logical_pointer,
    shape,
)

_RESULT = -1  # in place of a source's position


def check_intrinsic(instr: Intrinsic, function: Function) -> None:
    info = instr.info
    if not info.known:
        return
    if len(instr.srcs) != len(info.source_types):
        expect_sources(instr, len(info.source_types), f"@{info.name}")
    if (info.result is not None) != (instr.components > 0):
        problem = "has no result" if instr.components else "has a result, which needs a name"
        raise fault(instr, f"@{info.name} {problem}")
    for position, type in enumerate(info.source_types):
        _check_value(instr, info, position, type)
    if info.result is not None:
        _check_value(instr, info, _RESULT, info.result)
    if instr.indices:
        _check_indices(instr, info, instr.indices)
    if info.traits & HAS_WRITE_MASK:
        value = instr.srcs[info.data].value
        if not 0 < instr.write_mask < 1 << value.components:
            raise fault(instr, f"the write mask must name components of {describe(value)}")
    # An atomic may write a uniform, since that is what OpenGL's atomic counters are.
    if info.traits & STORES and instr.deref().mode & modes.READ_ONLY and not instr.components:
        raise fault(instr, f"{modes.MODE_NAMES[instr.deref().mode]} memory cannot be written", 0)
    if info is COPY_DEREF:
        _check_copy(instr)
    elif info is LOAD_PARAM:
        index = instr[PARAM_IDX]
        if not 0 <= index < len(function.parameters):
            raise fault(instr, f"'{function.name}' has no parameter {index}")
        parameter = function.parameters[index]
        expect_shape(instr, instr, parameter.bit_size, parameter.components, "this parameter")


def check_tex(tex: Tex) -> None:
    info = texture_op(tex.op)
    if len(set(tex.roles)) != len(tex.srcs):
        raise fault(tex, f"each source of {info.name} needs a role of its own")
    for role in info.required:
        if role not in tex.roles:
            raise fault(tex, f"{info.name} needs a {role}")
    for position, role in enumerate(tex.roles):
        type = info.sources.get(role)
        if type is not None:
            _check_value(tex, info, position, type)
        elif isinstance(tex.srcs[position].value, Deref):
            raise fault(tex, f"the {role} of {info.name} cannot be a deref", position)
    if info.result is not None:
        _check_value(tex, info, _RESULT, info.result)
    _check_indices(tex, info, tex.indices)


def _check_value(instr: Instr, info: OpInfo, position: int, type: ValueType) -> None:
    value = instr if position == _RESULT else instr.srcs[position].value
    problem = ""
    if type.is_deref:
        if not isinstance(value, Deref):
            problem = "must be a deref"
        elif type.role == HANDLE:
            handle = without_arrays(value.type)
            if not isinstance(handle, Image) and handle is not SAMPLER:
                problem = f"must be an image, a texture or a sampler, not {value.type.name}"
    elif is_logical_pointer(value):
        problem = "cannot be a deref"
    elif type.like:
        _check_likeness(instr, info, position, value, type.like)
    elif value.components > type.lanes:
        most = "one component" if type.lanes == 1 else f"at most {type.lanes} components"
        problem = f"must have {most}, but has {value.components}"
    elif type.bit_sizes and value.bit_size not in type.bit_sizes:
        sizes = ", ".join([str(bits) for bits in type.bit_sizes[:-1]])
        problem = f"must have {sizes} or {type.bit_sizes[-1]} bits, but has {value.bit_size}"
    if problem:
        raise fault(instr, f"{_value_name(instr, info, position)} {problem}", position)


def _check_likeness(instr: Instr, info: OpInfo, position: int, value: Instr, like: str) -> None:
    model = instr.srcs[0].value if like in (POINTEE, FIRST_SOURCE) else instr
    bit_size, components = model.bit_size, model.components
    if isinstance(model, Deref) and like == POINTEE:
        bit_size, components = model.type.bit_size, model.type.components
        if components == 0:
            raise fault(instr, f"@{info.name} moves one scalar or vector, not {model.type.name}", 0)
        if _wildcards(model):
            raise fault(instr, "only @copy_deref may use a wildcard", 0)
    if value.bit_size != bit_size or value.components != components:
        what = _value_name(instr, info, position)
        if isinstance(model, Deref) and like == POINTEE:
            what = f"a value of {model.type.name}"
        found = shape(value.bit_size, value.components)
        raise fault(
            instr, f"{what} must be {shape(bit_size, components)}, but is {found}", position
        )


def _value_name(instr: Instr, info: OpInfo, position: int) -> str:
    if isinstance(instr, Tex):
        return f"the {'result' if position == _RESULT else instr.roles[position]} of {info.name}"
    return (
        f"the {'result' if position == _RESULT else list(info.sources)[position]} of @{info.name}"
    )


def _check_indices(instr: Instr, info: OpInfo, indices: dict[str, str]) -> None:
    for key, text in indices.items():
        index = info.indices.get(key)
        problem = "" if index is None else index.problem(text)
        if problem:
            raise fault(instr, problem)


def _check_copy(copy: Intrinsic) -> None:
    target, source = copy.deref(0), copy.deref(1)
    if not same_shape(target.type, source.type):
        raise fault(copy, f"cannot copy {source.type.name} to {target.type.name}", 1)
    if _wildcards(target) != _wildcards(source):
        raise fault(copy, "the two sides of a copy must have wildcards of the same lengths")


def _wildcards(deref: Deref) -> list[int]:
    """The length of each array that the path takes all of."""
    lengths: list[int] = []
    parent = deref.parent
    while parent is not None:
        if deref.kind == DEREF_WILDCARD:
            lengths.append(parent.type.length)
        deref, parent = parent, parent.parent
    return lengths
