"""What the shaders of a pipeline ask of the host: descriptors, attributes and attachments."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from nirkit.ir.core import modes
from nirkit.ir.core.layout import BYTES, Layout, Shape
from nirkit.ir.core.resources import is_resource
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import SAMPLER, Array, Image, Type, Word, without_arrays
from nirkit.ir.core.varyings import Slot, slots_of, user_varyings
from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface.symbols import Symbols

# Kinds of descriptor, by the ends of Vulkan's names for them.
UNIFORM_BUFFER = "UNIFORM_BUFFER"
STORAGE_BUFFER = "STORAGE_BUFFER"
LONE_SAMPLER = "SAMPLER"
SAMPLED_IMAGE = "SAMPLED_IMAGE"
COMBINED = "COMBINED_IMAGE_SAMPLER"
STORAGE_IMAGE = "STORAGE_IMAGE"
INPUT_ATTACHMENT = "INPUT_ATTACHMENT"

RUNTIME_LENGTH = 64  # of an array in a buffer that states no length
_RUNTIME_DESCRIPTORS = 8


@dataclass
class DescriptorBinding:
    """`blocks` has each declaration of a buffer, since several may share one binding."""

    kind: str
    count: int
    image: Image | None = None
    blocks: list[Shape] = field(default_factory=list)


class HostInterface:
    """All that any of the shaders declares, so that two versions of one get the same layout."""

    def __init__(self, shaders: Iterable[Shader]) -> None:
        self.bindings: dict[tuple[int, int], DescriptorBinding] = {}  # by set and binding
        self.push_blocks: list[Shape] = []
        self.attributes: dict[int, str] = {}  # "float", "int" or "uint", by location
        self.targets: dict[int, str] = {}  # likewise, of the colour outputs
        self.input_attachments: dict[int, Image] = {}
        self.capabilities: set[str] = set()
        for shader in shaders:
            self._add(shader)

    @property
    def push_size(self) -> int:
        return max((math.ceil(block.size / 4) * 4 for block in self.push_blocks), default=0)

    @property
    def target_bases(self) -> list[str]:
        """Of the colour attachments: there is one for each location up to the last, and for 0."""
        count = 1 + max(self.targets, default=0)
        return [self.targets.get(location, "float") for location in range(count)]

    def _add(self, shader: Shader) -> None:
        layout = Layout(BYTES, Symbols(shader, {}).number, RUNTIME_LENGTH)
        self.capabilities.update(shader.environment.capabilities if shader.environment else ())
        for variable in shader.variables:
            if variable.mode == modes.PUSH_CONST:
                self.push_blocks.append(layout.shape(variable.type))
            elif variable.binding >= 0:
                self._bind(variable, layout)
            elif variable.mode == modes.UNIFORM:
                raise NirError(f"the uniform {variable.name} has no binding, which Vulkan needs")
        if shader.stage == "vertex":
            for slot in user_slots(shader, modes.SHADER_IN):
                if slot.numeric.bit_size == 64:
                    raise NirError(f"the attribute {slot.name} has 64 bits, which is not supported")
                self.attributes[slot.location] = slot.numeric.base
        elif shader.stage == "fragment":
            for slot in user_slots(shader, modes.SHADER_OUT):
                self.targets[slot.location] = slot.numeric.base

    def _bind(self, variable: Variable, layout: Layout) -> None:
        key = max(variable.descriptor_set, 0), variable.binding
        kind, count = _kind(variable), _descriptor_count(variable.type, layout)
        binding = self.bindings.setdefault(key, DescriptorBinding(kind, count))
        binding.count = max(binding.count, count)
        if binding.kind != kind:
            # HLSL puts a texture and its sampler at one binding.
            if not {binding.kind, kind} <= {LONE_SAMPLER, SAMPLED_IMAGE, COMBINED}:
                raise NirError(f"binding {key[1]} of set {key[0]} has two kinds of descriptor")
            binding.kind = COMBINED
        element = without_arrays(variable.type)
        if isinstance(element, Image):
            binding.image = binding.image or element
        elif kind in (UNIFORM_BUFFER, STORAGE_BUFFER):
            binding.blocks.append(layout.shape(element))
        for decoration in variable.decorations:
            if decoration.name == "InputAttachmentIndex" and isinstance(element, Image):
                first = decoration.operands[0]
                assert isinstance(first, Word)
                for index in range(first.value, first.value + count):
                    self.input_attachments[index] = element


def user_slots(shader: Shader, mode: int) -> list[Slot]:
    """The scalars and vectors of the inputs or outputs that are not built in."""
    slots = []
    for variable in user_varyings(shader, mode):
        if (found := slots_of(variable, shader.stage)) is None:
            raise NirError(f"the locations of {variable.name} are not known")
        slots += found
    return slots


def _descriptor_count(type: Type, layout: Layout) -> int:
    count = 1
    while isinstance(type, Array):
        is_sized = type.length or type.length_symbol
        count *= layout.length(type) if is_sized else _RUNTIME_DESCRIPTORS
        type = type.element
    return count


def _kind(variable: Variable) -> str:
    element = without_arrays(variable.type)
    if variable.mode in (modes.UBO, modes.SSBO):
        return UNIFORM_BUFFER if variable.mode == modes.UBO else STORAGE_BUFFER
    if not is_resource(element):
        raise NirError(f"Vulkan has no descriptor for {element.name} {variable.name}")
    if not isinstance(element, Image):
        return LONE_SAMPLER if element is SAMPLER else "ACCELERATION_STRUCTURE_KHR"
    if element.dim == "SubpassData":
        return INPUT_ATTACHMENT
    if element.dim == "Buffer":
        return "STORAGE_TEXEL_BUFFER" if element.sampled == 2 else "UNIFORM_TEXEL_BUFFER"
    return (
        STORAGE_IMAGE if element.sampled == 2 else COMBINED if element.combined else SAMPLED_IMAGE
    )
