"""A run's buffers and textures, each known by its binding rather than by its declaration.

A binding gets a block of numbers, one for each element of a descriptor array.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.layout import BYTES, SCALARS, Layout, Shape, repeated, transposed
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.transposes import BUILTIN_MATRICES, builtin_source, transposed_declarations
from nirkit.ir.core.types import FLOAT, SAMPLER, Image, Matrix, Struct, Type, array, without_arrays
from nirkit.ir.core.types import Array as ArrayType
from nirkit.ir.errors import NirError
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.given import runtime_size, scatter
from nirkit.ir.exec.interface.inputs import Inputs, display_name
from nirkit.ir.exec.interface.seeds import FIRST_ADDRESSED_BUFFER, MIXED_SPREAD
from nirkit.ir.exec.interface.symbols import Symbols
from nirkit.ir.exec.interface.texture import Texture, given_texture, made_up_texture
from nirkit.ir.exec.numbers.arrays import UNSIGNED, Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.memory import Heap, Memory
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING
from nirkit.ir.limits import MAX_INPUT_BYTES

ELEMENTS: Final = 1 << 16
BUFFER_MODES: Final = modes.UBO | modes.SSBO | modes.PUSH_CONST | modes.CONSTANT | modes.UNIFORM
_LARGEST_UBO: Final = 1 << 16  # in bytes; one that nothing declares is this large
# A resource that a dump uses but does not declare goes by its kind and index.
_UNDECLARED_NAME: Final = re.compile(r"(ubo|ssbo|constant|texture|image)\d+|push_const")
_TEXTURE_MATRICES: Final = 8


@dataclass
class Binding:
    label: str  # the same in every form of the shader
    name: str
    mode: int
    shape: Shape | None  # of one buffer; None if nothing declares it
    value: Any = None
    is_array: bool = False
    image: Image | None = None
    size: int = 0  # of workgroup memory
    # Values are seeded and given as the matrices that the author wrote, flipped or not.
    flipped: bool = False
    seeded_as: str = ""
    default: Variable | None = None  # a uniform with an initialiser


def is_handle(type: Type) -> bool:
    element = without_arrays(type)
    return isinstance(element, Image) or element is SAMPLER


class Resources:
    def __init__(self, shader: Shader, inputs: Inputs) -> None:
        self.inputs = inputs
        self.symbols = Symbols(shader, inputs.overrides(shader))
        self.bytes = Layout(BYTES, self.symbols.number, inputs.runtime_length)
        self.scalars = Layout(SCALARS, self.symbols.number, inputs.runtime_length)
        undeclared = [name for name in inputs.values if _UNDECLARED_NAME.fullmatch(name)]
        self.given = inputs.by_variable(shader, undeclared)
        self._flipped = transposed_declarations(shader)
        self._host = Layout(BYTES, self.symbols.number, inputs.runtime_length, self._flipped)
        written = modes.SHARED | modes.GLOBAL | modes.SSBO | modes.IMAGE
        self.heap = Heap(self._create, written)
        self._bindings = [Binding("", "", 0, None)]  # number 0 is no descriptor
        self._numbers: dict[str, int] = {}
        self._pointees: dict[int, Shape] = {}
        self._textures: dict[int, Texture] = {}
        self._declared: dict[Variable, int] = {}
        lowered = _lowered_blocks(shader)
        for variable in shader.variables:
            if (
                variable.mode & BUFFER_MODES or is_handle(variable.type)
            ) and variable not in lowered:
                self._declared[variable] = self._declare(variable)

    def _register(self, binding: Binding) -> int:
        if binding.label not in self._numbers:
            if len(self._bindings) * ELEMENTS >= FIRST_ADDRESSED_BUFFER:
                raise Unsupported(f"a shader with over {len(self._bindings):,} resources")
            self._numbers[binding.label] = len(self._bindings) * ELEMENTS
            self._bindings.append(binding)
        elif binding.value is not None:
            self._bindings[self._numbers[binding.label] // ELEMENTS] = binding
        return self._numbers[binding.label]

    def _declare(self, variable: Variable) -> int:
        name, element = display_name(variable), without_arrays(variable.type)
        binding = Binding(name, name, variable.mode, None, self.given.get(variable))
        binding.is_array = _is_descriptor_array(variable)
        kind = modes.MODE_NAMES[variable.mode]
        if isinstance(element, Image):
            # Two types at one binding are two views, so each gets texels of its own.
            binding.image, kind = element, element.name
        elif element is SAMPLER:
            kind = "sampler"
        else:
            self._describe_data(variable, binding)
        # Mesa's OpenGL dumps declare a block's members one by one, and without their offsets.
        whole = binding.shape is None or isinstance(binding.shape.type, Struct)
        whole = whole and (binding.shape is None or variable.mode != modes.UNIFORM)
        if variable.mode == modes.PUSH_CONST:
            binding.label = kind
        elif variable.binding >= 0 and whole and (variable.descriptor_set >= 0 or binding.shape):
            binding.label = f"{kind} {max(variable.descriptor_set, 0)}.{variable.binding}"
        return self._register(binding)

    def _describe_data(self, variable: Variable, binding: Binding) -> None:
        block = without_arrays(variable.type)
        binding.shape = self._host.shape(block) if binding.is_array else self._host.of(variable)
        binding.flipped = bool(self._flipped) and variable.mode != modes.SSBO
        binding.default = variable if variable.initializer is not None else None
        source = builtin_source(variable.name)
        if (source or variable.name in BUILTIN_MATRICES) and isinstance(variable.type, ArrayType):
            # The host has all the texture matrices, however few the shader declares.
            length = max(variable.type.length, _TEXTURE_MATRICES)
            binding.shape = self._host.shape(array(block, length, variable.type.stride))
        if source and binding.value is None:
            binding.shape, binding.seeded_as = transposed(binding.shape), source
            binding.value = self.inputs.values.get(source)

    def variable(self, variable: Variable) -> tuple[int, Shape]:
        """The number of its first buffer or texture, and its shape in the address space."""
        number = self._declared[variable]
        if _is_descriptor_array(variable):
            return number, self._descriptor_array(variable.type)
        return number, self.bytes.of(variable)

    def _descriptor_array(self, type: Type) -> Shape:
        if not isinstance(type, ArrayType):
            return self.bytes.shape(type)
        element = self._descriptor_array(type.element)
        inner = element.length * element.stride if isinstance(type.element, ArrayType) else 0
        stride = inner or BUFFER_SPACING
        length = min(self.bytes.length(type), ELEMENTS * BUFFER_SPACING // stride)
        return repeated(type, element, length, stride)

    def descriptor(self, mode: int, descriptor_set: int, binding: int) -> int:
        """The number of a buffer that an intrinsic names."""
        kind = modes.MODE_NAMES[mode]
        pushed = mode == modes.PUSH_CONST
        label = kind if pushed else f"{kind} {descriptor_set}.{binding}"
        name = kind if pushed else f"{kind}{binding}"
        return self._numbers.get(label) or self._register(
            Binding(label, name, mode, None, self.inputs.values.get(name))
        )

    def is_descriptor(self, number: int) -> bool:
        """Whether it is one of ours, rather than an index or a driver's handle."""
        return 0 < number // ELEMENTS < len(self._bindings)

    def image_by_handle(self, handle: int, assumed: Image) -> int:
        """The number of an image or texture of which only the driver knows the declaration."""
        is_storage = assumed.sampled == 2
        name = f"{'image' if is_storage else 'texture'}{handle}"
        label = name if is_storage else f"{name} as {assumed.name}"
        mode, value = modes.IMAGE if is_storage else modes.UNIFORM, self.inputs.values.get(name)
        return self._register(Binding(label, name, mode, None, value, image=assumed))

    def texture_at_index(self, index: int, assumed: Image) -> int:
        """The number of the texture that a lowered instruction names by index."""
        for variable, number in self._declared.items():
            if variable.mode == modes.UNIFORM and self.binding(number).image is not None:
                first = max(variable.binding, 0)
                if 0 <= index - first < max(variable.type.length, 1):
                    return number + index - first
        name = f"texture{index}"
        value = self.inputs.values.get(name)
        return self._register(Binding(name, name, modes.UNIFORM, None, value, image=assumed))

    def workgroup_memory(self, label: str, size: int) -> int:
        """The number of `size` fresh, undefined bytes."""
        number = self._register(Binding(f"shared {label}", label, modes.SHARED, None))
        self.binding(number).size = size
        self.heap.buffers.pop(number, None)
        return number

    def suggest_type(self, number: int, shape: Shape) -> None:
        """Say what a cast takes a buffer to hold, in case nothing declares it."""
        self._pointees.setdefault(number, shape)

    def settle_types(self, number: int, offsets: Array, as_integers: bool) -> None:
        """An undeclared buffer is seeded with floats, unless the first read asks for integers."""
        memory, (label, _, value) = self.heap.buffer(number), self.identity(number)
        if not memory.untyped or self.inputs.seed is None or value is not None:
            return
        settled = self.inputs.settled.setdefault(label, np.zeros(memory.size // 4, bool))
        words = offsets[offsets < memory.size] // 4
        words = words[~settled[words] & (memory.widths[words * 4] == 0)]
        settled[words] = True
        if as_integers and len(words):
            integers = self.inputs.seed.word(label, np.arange(len(settled)), "uint", 32)
            for data in (self.inputs.buffers[label, False], memory.initial, memory.data):
                _put(data, words * 4, integers.take(words))

    def binding(self, number: int) -> Binding:
        if self.is_descriptor(number):
            return self._bindings[number // ELEMENTS]
        name = f"memory at {number * BUFFER_SPACING % (1 << 64):#x}"
        return Binding(name, name, modes.GLOBAL, None)

    def identity(self, number: int) -> tuple[str, str, Any]:
        """The label, the name and the given value of one element of a binding."""
        binding, index = self.binding(number), number % ELEMENTS
        label = f"{binding.label}[{index}]"
        if not binding.is_array:
            return label, binding.name, binding.value
        value = binding.value
        if isinstance(value, list):
            value = value[index] if index < len(value) else None
        return label, f"{binding.name}[{index}]", value

    def labels(self) -> set[str]:
        return set(self._numbers)

    def labels_in_use(self) -> set[str]:
        """Of the bindings that the host provides, and the run has touched."""
        used = [self.binding(number) for number in (*self.heap.buffers, *self._textures)]
        return {each.label for each in used if not each.mode & (modes.SHARED | modes.GLOBAL)}

    def texture(self, number: int) -> Texture:
        if number not in self._textures:
            type, (label, name, value) = self.binding(number).image, self.identity(number)
            if type is None:
                raise Unsupported("a texture operation on something that is not an image")
            self._textures[number] = (
                made_up_texture(type, label, name, self.inputs)
                if value is None
                else given_texture(type, name, value)
            )
        return self._textures[number]

    def _create(self, number: int) -> Memory:
        binding, (label, name, value) = self.binding(number), self.identity(number)
        if binding.mode == modes.SHARED:
            return Memory(name, binding.mode, None, _zeros(binding.size, name))
        if binding.image is not None:
            texels = self.texture(number).levels[0]
            return Memory(name, modes.IMAGE, None, texels.ravel().view(np.uint8))
        shape = binding.shape or self._undeclared_shape(number, binding.mode, value)
        key = (label, binding.flipped)
        if binding.default is not None and value is None:
            return Memory(name, binding.mode, shape, self._initializer(binding.default))
        if key not in self.inputs.buffers:
            seeded_as = f"{binding.seeded_as}[0]" if binding.seeded_as else label
            self.inputs.buffers[key] = self._contents(shape, seeded_as, name, value)
        memory = Memory(name, binding.mode, shape, self.inputs.buffers[key])
        memory.untyped = binding.shape is None and number not in self._pointees
        return memory

    def _initializer(self, variable: Variable) -> Array:
        assert variable.initializer is not None
        shape, in_scalars = self.bytes.of(variable), self.scalars.of(variable)
        data = _zeros(shape.size, variable.name)
        places = [(o, part) for _, start, part in shape.values() for o in part.lane_offsets(start)]
        for index, (offset, part) in enumerate(places):
            bits = self.symbols.scalar_at(variable.initializer, in_scalars, index)
            _put(data, np.array([offset]), Word.constant(bits, part.type.bit_size))
        return data

    def _undeclared_shape(self, number: int, mode: int, value: Any) -> Shape:
        pointee = self._pointees.get(number)
        if pointee is not None and (mode != modes.GLOBAL or pointee.is_open()):
            return pointee
        if pointee is not None:
            return self.bytes.shape(array(pointee.type, 0))
        scalars = self.bytes.shape(array(FLOAT, 0))
        assert scalars.element is not None
        length = max(scalars.length * 4, _LARGEST_UBO // 4 * (mode == modes.UBO))
        shape = repeated(scalars.type, scalars.element, length, 4)
        shape.unbounded = True
        return shape

    def _contents(self, shape: Shape, label: str, name: str, value: Any) -> Array:
        if isinstance(value, bytes):
            return np.frombuffer(value, np.uint8)
        data = _zeros(shape.size, name)
        if value is None or self.inputs.seed is not None:
            self._make_up(data, shape, np.zeros(1, np.int64), label, name)
        if value is not None:
            parts = list(scatter(value, shape, name))
            size = runtime_size(value, shape)
            if size is not None:
                data = np.concatenate([data[:size], _zeros(max(size - len(data), 0), name)])
            for offsets, word in parts:
                _put(data, offsets, word)
        return data

    def _make_up(self, data: Array, shape: Shape, offsets: Array, label: str, name: str) -> None:
        seed, part = self.inputs.seed, shape.element
        if isinstance(shape.type, Matrix) and seed is not None and seed.spread == MIXED_SPREAD:
            assert part is not None and part.element is not None
            bits = part.element.size * 8
            word = seed.translations(label, len(offsets), shape.length, part.length, bits)
            _put(data, _offsets_within(part, _offsets_within(shape, offsets)), word)
        elif part is not None:
            self._make_up(data, part, _offsets_within(shape, offsets), label, name)
        elif isinstance(shape.type, Struct):
            for index, (offset, member) in enumerate(shape.members):
                self._make_up(data, member, offsets + offset, f"{label}.{index}", name)
        else:
            positions = np.arange(len(offsets))
            word = self.inputs.made_up(label, name, positions, shape.base, shape.size * 8, offsets)
            _put(data, offsets, word)


def _offsets_within(shape: Shape, starts: Array) -> Array:
    """Those of the elements of each array, vector or matrix that begins at one of `starts`."""
    return np.asarray((starts[:, None] + np.arange(shape.length) * shape.stride).ravel())


def _lowered_blocks(shader: Shader) -> set[Variable]:
    """Those of which a dump tells nothing, as all accesses go by offset. They are left out."""
    blocks = {
        variable
        for variable in shader.variables
        if isinstance(block := without_arrays(variable.type), Struct)
        and block.inferred
        and not block.members
    }
    for function in shader.functions if blocks else ():
        blocks -= {each.variable for each in function.instructions() if isinstance(each, Deref)}
    return blocks


def _is_descriptor_array(variable: Variable) -> bool:
    type = variable.type
    if not isinstance(type, ArrayType):
        return False
    block = without_arrays(type)
    if not isinstance(block, Struct) or block.inferred or variable.mode == modes.UNIFORM:
        return is_handle(type)
    return not type.stride or bool(block.decorations)


def _zeros(size: int, name: str) -> Array:
    if size > MAX_INPUT_BYTES:
        raise NirError(f"{name} has {size:,} bytes, past the limit of {MAX_INPUT_BYTES >> 20} MiB")
    return np.zeros(size, np.uint8)


def _put(data: Array, offsets: Array, word: Word) -> None:
    values = np.ascontiguousarray(word.data, UNSIGNED[32 if word.bits == 1 else word.bits])
    size = values.itemsize
    data[offsets[:, None] + np.arange(size)] = values.view(np.uint8).reshape(-1, size)
