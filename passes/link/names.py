"""OpenGL links by name. Give the same numbers to what has the same name, and others to the rest.

Each stage was numbered alone when it was compiled, and its header lists what its author had left
unnumbered. A hand-written varying with no location goes by name too.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.shader import NUMBERED_BY_NAME, Shader, Variable
from nirkit.ir.core.types import Array, Image, Struct, Type, without_arrays
from nirkit.ir.core.varyings import (
    Slot,
    declarations_of,
    location_of,
    slots_of,
    type_of_one,
    user_varyings,
)
from nirkit.ir.errors import NirError
from nirkit.passes.link.accesses import is_fixed_function
from nirkit.passes.link.stage import LinkedStage, neighbours

_WRITTEN_AS: Final = {"gl_Color": "gl_FrontColor", "gl_SecondaryColor": "gl_FrontSecondaryColor"}
_UNIFORMS: Final = modes.UNIFORM | modes.IMAGE | modes.UBO | modes.SSBO


def match_names(stages: list[LinkedStage]) -> None:
    """`stages` are in order."""
    for producer, consumer in neighbours(stages):
        _match_varyings(producer, consumer)
    if len(stages) > 1:
        _check_uniforms(stages)
        _number_uniforms(stages, "location")
        _number_uniforms(stages, "binding")
    for stage in stages:
        stage.shader.info.pop(NUMBERED_BY_NAME, None)


def _name(variable: Variable) -> str:
    """Stages may name a block's instance differently, so it goes by the name of the block."""
    block = without_arrays(variable.type)
    if isinstance(block, Struct) and any(
        [each.name.endswith("Block") for each in block.decorations]
    ):
        return block.name
    return variable.name


def _is_listed(shader: Shader, what: str, variable: Variable) -> bool:
    return f"{what} {_name(variable)}" in shader.info.get(NUMBERED_BY_NAME, "").split(", ")


def _has_no_location(variable: Variable) -> bool:
    return all([each.location < 0 for each in declarations_of(variable)])


def _slots(variable: Variable, stage: LinkedStage) -> list[Slot]:
    return slots_of(variable, stage.kind) or []


def _locations(variables: list[Variable], stage: LinkedStage) -> set[int]:
    placed = [each for each in variables if not _has_no_location(each)]
    return {location_of(cell) for v in placed for slot in _slots(v, stage) for cell in slot.cells}


def _match_varyings(producer: LinkedStage, consumer: LinkedStage) -> None:
    """The outputs stay where they are, and the inputs follow them."""
    outputs = user_varyings(producer.shader, modes.SHADER_OUT)
    inputs = user_varyings(consumer.shader, modes.SHADER_IN)
    named = [v for v in outputs if _has_no_location(v) or _is_listed(producer.shader, "out", v)]
    stated = _locations([each for each in outputs if each not in named], producer)
    for output in outputs:
        if _has_no_location(output):
            output.location = max(_locations(outputs, producer), default=-1) + 1
    by_name = {_name(output): output for output in outputs}
    unmatched: list[Variable] = []
    for input in inputs:
        is_named = _has_no_location(input) or _is_listed(consumer.shader, "in", input)
        if not is_named and (not named or not stated.isdisjoint(_locations([input], consumer))):
            continue
        name = _name(input)
        partner = by_name.get(_WRITTEN_AS.get(name, name)) if name else None
        if partner is not None and (is_named or partner in named):
            _follow(input, consumer, partner, producer)
        elif is_named or not _locations(named, producer).isdisjoint(_locations([input], consumer)):
            unmatched.append(input)
    # Put out of every output's way, an input is an error only if it is read.
    for input in unmatched:
        used = _locations(outputs, producer) | _locations(inputs, consumer)
        input.location = max(used, default=-1) + 1


def _follow(
    input: Variable, consumer: LinkedStage, output: Variable, producer: LinkedStage
) -> None:
    written = _slots(output, producer)
    input.location = written[0].location if written else output.location
    input.component = output.component
    if is_fixed_function(input):
        return  # each stage has as many gl_TexCoord as it uses
    read = _slots(input, consumer)
    if _layout(input, read) != _layout(output, written):
        ours, theirs = _spelled(input, consumer), _spelled(output, producer)
        message = f"the input '{_name(input)}' is {ours}, but {producer.path} writes it as {theirs}"
        raise NirError(message, consumer.path)


def _layout(variable: Variable, slots: list[Slot]) -> object:
    names = [member.name for member in declarations_of(variable)[1:]]
    return names, [(slot.path, slot.type, slot.cells) for slot in slots]


def _spelled(variable: Variable, stage: LinkedStage) -> str:
    type = type_of_one(variable, stage.kind)
    members = [f"{each.type.name} {each.name}" for each in declarations_of(variable)[1:]]
    patch = any([each.has_decoration("Patch") for each in declarations_of(variable)])
    return "patch " * patch + type.name + (f" {{ {', '.join(members)} }}" if members else "")


def _check_uniforms(stages: list[LinkedStage]) -> None:
    """One name is one uniform, so it has one type. Vulkan's go by their numbers alone."""
    first: dict[tuple[int, str], tuple[str, str]] = {}
    goes_by_name = any([NUMBERED_BY_NAME in stage.shader.info for stage in stages])
    for stage in stages:
        for variable in stage.shader.variables:
            is_opengl = goes_by_name or variable.location >= 0
            if is_opengl and variable.mode & _UNIFORMS and _name(variable):
                ours = _uniform_type(variable.type, is_member=False)
                theirs, path = first.setdefault(_uniform_key(variable), (ours, stage.path))
                if ours != theirs:
                    message = f"the uniform '{_name(variable)}' is {ours}, but {theirs} in {path}"
                    raise NirError(message, stage.path)


def _uniform_key(variable: Variable) -> tuple[int, str]:
    """Each kind of block has names of its own."""
    return variable.mode & (modes.UBO | modes.SSBO), _name(variable)


def _uniform_type(type: Type, is_member: bool) -> str:
    """Without the variable's outermost length, since a stage may use less of an array."""
    lengths = ""
    while isinstance(type, Array):
        lengths += f"[{type.length}]" if lengths or is_member else "[]"
        type = type.element
    if not isinstance(type, Struct):
        return type.name + lengths
    members = [
        "row_major " * each.row_major + f"{_uniform_type(each.type, is_member=True)} {each.name}"
        for each in type.members
    ]
    return f"{type.name} {{ {', '.join(members)} }}{lengths}"


def _number_uniforms(stages: list[LinkedStage], what: str) -> None:
    """Each name gets the lowest free number. One that the author stated stays."""
    taken: set[int] = set()
    stated: dict[tuple[int, str], int] = {}
    unnumbered: dict[tuple[int, str], list[Variable]] = {}
    for stage in stages:
        for variable in stage.shader.variables:
            number = variable.location if what == "location" else variable.binding
            if not variable.mode & _UNIFORMS or number < 0:
                continue
            if _is_listed(stage.shader, what, variable):
                unnumbered.setdefault(_uniform_key(variable), []).append(variable)
            else:
                stated[_uniform_key(variable)] = number
                taken.update(range(number, number + _count(variable.type, what)))
    # Plain uniforms are bound too, but last, so that they do not use up the texture units.
    for name in sorted(unnumbered, key=lambda name: (_is_plain(unnumbered[name][0]), name[1])):
        size = max([_count(variable.type, what) for variable in unnumbered[name]])
        number = stated.get(name, 0)
        while name not in stated and not taken.isdisjoint(range(number, number + size)):
            number += 1
        taken.update(range(number, number + size))
        for variable in unnumbered[name]:
            if what == "location":
                variable.location = number
            else:
                variable.binding = number


def _is_plain(variable: Variable) -> bool:
    return variable.mode == modes.UNIFORM and not isinstance(without_arrays(variable.type), Image)


def _count(type: Type, what: str) -> int:
    """How many locations or bindings a uniform takes."""
    if isinstance(type, Array):
        return max(type.length, 1) * _count(type.element, what)
    if isinstance(type, Struct) and what == "location":
        return sum([_count(member.type, what) for member in type.members])
    return 1
