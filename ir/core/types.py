"""The types of variables, and the module-level things that types refer to.

SSA values have no type, only a bit size and a lane count. Types are compared with `is`: the
functions at the end of this file intern them, and a struct or an opaque type is equal only to
itself, so its identity includes its layout. Nothing here changes once a shader has been built,
so clones share it.
"""

from __future__ import annotations

from typing import Final


class Operand:
    """An operand of a SPIR-V instruction or decoration that the IR keeps without a model for it.

    It is a `Word`, a `Text`, a `Type`, a `Constant`, a `Symbol`, a `Variable`, or in an opaque
    instruction a `SourceOperand`.
    """


class Word(Operand):
    """One literal word: a number, an enumerant or a mask."""

    def __init__(self, value: int) -> None:
        self.value = value


class Text(Operand):
    """A literal string."""

    def __init__(self, value: str) -> None:
        self.value = value


class Decoration:
    """A SPIR-V decoration or execution mode, by its name in the grammar."""

    def __init__(self, name: str, operands: list[Operand] | None = None) -> None:
        self.name = name
        self.operands: list[Operand] = operands if operands is not None else []


class Type(Operand):
    """`components` is 0 unless `load_deref` can move the type as one SSA value."""

    def __init__(self, name: str, bit_size: int = 0, components: int = 0) -> None:
        self.name = name
        self.bit_size = bit_size
        self.components = components
        self.length = 0  # how many members, elements, columns or lanes; 0 if not known
        self.derived: dict[object, Type] = {}  # interned here, so that they die with this type

    def child(self, index: int) -> Type:
        """The type of a member, an element, a column or a lane."""
        raise TypeError(f"{self.name} has no parts")

    def __repr__(self) -> str:
        return self.name


class Numeric(Type):
    """A scalar or a vector. `base` is "float", "int", "uint" or "bool"."""

    def __init__(self, base: str, bit_size: int, components: int) -> None:
        name = _numeric_name(base, bit_size, components)
        super().__init__(name, bit_size, components)
        self.base = base
        self.length = components if components > 1 else 0

    def child(self, index: int) -> Type:
        return numeric(self.base, self.bit_size, 1)


class Matrix(Type):
    """`length` columns. Its stride and majorness belong to the declaration that holds it."""

    def __init__(self, column: Numeric, columns: int) -> None:
        rows = column.components
        shape = str(rows) if rows == columns else f"{columns}x{rows}"
        super().__init__(f"{_prefix('float', column.bit_size)}mat{shape}")
        self.column = column
        self.length = columns

    def child(self, index: int) -> Type:
        return self.column


class Array(Type):
    """`length` is 0 for a runtime array, and for one whose length is `length_symbol`."""

    def __init__(self, element: Type, length: int, stride: int, symbol: Symbol | None) -> None:
        stem, bracket, inner = element.name.partition("[")
        size = symbol.name if symbol is not None else str(length or "")
        super().__init__(f"{stem}[{size}]{bracket}{inner}")
        self.element = element
        self.length = length
        self.stride = stride  # in bytes; 0 without an explicit layout
        self.length_symbol = symbol

    def child(self, index: int) -> Type:
        return self.element


class Declaration(Operand):
    """What a variable and a struct member have in common. A number that is not given is -1."""

    def __init__(self, name: str, type: Type) -> None:
        self.name = name
        self.type = type
        self.access = 0  # bits of `access.QUALIFIERS`
        self.invariant = False
        self.precise = False
        self.precision = ""  # "highp", "mediump" or "lowp"; RelaxedPrecision is "mediump"
        self.interpolation = ""  # "smooth", "flat", "noperspective" or "explicit"
        self.builtin = ""  # SPIR-V's name, such as "Position"
        self.location = -1  # SPIR-V's Location
        self.component = -1
        self.offset = -1  # in bytes
        self.matrix_stride = 0  # of the matrices in this declaration, through arrays
        self.row_major = False
        self.decorations: list[Decoration] = []  # all the others: Centroid, Patch, XfbBuffer...

    @property
    def relaxed(self) -> bool:
        return self.precision in ("mediump", "lowp")

    def has_decoration(self, name: str) -> bool:
        return any(decoration.name == name for decoration in self.decorations)

    def qualify_like(self, other: Declaration) -> None:
        """Take everything but the name and the type from `other`."""
        self.access = other.access
        self.invariant = other.invariant
        self.precise = other.precise
        self.precision = other.precision
        self.interpolation = other.interpolation
        self.builtin = other.builtin
        self.location = other.location
        self.component = other.component
        self.offset = other.offset
        self.matrix_stride = other.matrix_stride
        self.row_major = other.row_major
        self.decorations = list(other.decorations)


class Member(Declaration):
    """A member of a struct."""


class Struct(Type):
    """`inferred` means that a Mesa dump never declared it: it may have further members."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.members: list[Member] = []
        self.decorations: list[Decoration] = []  # Block, BufferBlock...
        self.inferred = False

    def add(self, member: Member) -> None:
        self.members.append(member)
        self.length += 1

    def child(self, index: int) -> Type:
        return self.members[index].type


class Image(Type):
    """A texture or a storage image; with `combined`, a texture with its sampler.

    `dim` and `format` are SPIR-V's names ("2D", "Cube", "SubpassData"; "Unknown", "Rgba8"), and
    `depth` and `sampled` are its numbers (`sampled` is 2 for a storage image).
    """

    def __init__(
        self,
        texel: Numeric,
        dim: str,
        depth: int,
        arrayed: bool,
        multisampled: bool,
        sampled: int,
        format: str,
        combined: bool,
    ) -> None:
        kind = "sampler" if combined else "image" if sampled == 2 else "texture"
        stem = "subpassInput" if dim == "SubpassData" else kind + dim.replace("Rect", "2DRect")
        suffix = "MS" * multisampled + "Array" * arrayed + "Shadow" * (combined and depth == 1)
        super().__init__(_prefix(texel.base, texel.bit_size) + stem + suffix)
        self.texel = texel
        self.dim = dim
        self.depth = depth
        self.arrayed = arrayed
        self.multisampled = multisampled
        self.sampled = sampled
        self.format = format
        self.combined = combined


class Pointer(Type):
    """A pointer in SPIR-V's storage class `storage`. As a value it has 64 bits."""

    def __init__(self, pointee: Type, storage: str, stride: int) -> None:
        super().__init__(f"{pointee.name}*", 64, 1)
        self.pointee = pointee
        self.storage = storage
        self.stride = stride


class OpaqueType(Type):
    """A type that we keep as its SPIR-V instruction, such as OpTypeRayQueryKHR.

    A value of it counts as one lane of 32 bits, which only opaque instructions may look into.
    """

    def __init__(self, name: str, op: str, operands: list[Operand]) -> None:
        super().__init__(name, 32, 1)
        self.op = op
        self.operands = operands
        self.decorations: list[Decoration] = []


class Constant(Operand):
    """The raw bits of each lane of a scalar or vector, or the parts of an aggregate.

    With neither, it is all zeros, whatever its size. A part is a `Constant` or a `Symbol`.
    """

    def __init__(
        self, type: Type, values: tuple[int, ...] = (), parts: list[Operand] | None = None
    ) -> None:
        self.type = type
        self.values = values
        self.parts: list[Operand] = parts if parts is not None else []


class Symbol(Operand):
    """A module-level value that is not known when we compile.

    With no `op` it is a specialisation constant, with a `spec_id` and the bits of its `default`.
    Otherwise it is that SPIR-V instruction: OpSpecConstantOp, OpSpecConstantComposite, OpString...
    """

    def __init__(self, name: str, type: Type) -> None:
        self.name = name
        self.type = type
        self.spec_id = -1
        self.default = 0
        self.op = ""
        self.operands: list[Operand] = []
        self.decorations: list[Decoration] = []
        self.arrays: dict[object, Type] = {}  # the array types that have this length


def _prefix(base: str, bit_size: int) -> str:
    if base == "float" and bit_size in (32, 64):
        return "d" * (bit_size == 64)
    return base[0] + ("" if bit_size in (1, 32) else str(bit_size))


def _numeric_name(base: str, bit_size: int, components: int) -> str:
    if components > 1:
        return f"{_prefix(base, bit_size)}vec{components}"
    if base == "float" and bit_size == 64:
        return "double"
    return base if bit_size in (1, 32) else f"{base}{bit_size}_t"


_NUMERICS: Final[dict[str, dict[int, Numeric]]] = {"float": {}, "int": {}, "uint": {}, "bool": {}}


def numeric(base: str, bit_size: int, components: int = 1) -> Numeric:
    known = _NUMERICS[base]
    key = components << 8 | bit_size
    found = known.get(key)
    if found is None:
        found = known[key] = Numeric(base, bit_size, components)
    return found


def bits_type(bit_size: int, components: int) -> Numeric:
    """A type for a temporary that holds an SSA value of this shape."""
    return numeric("bool" if bit_size == 1 else "uint", bit_size, components)


def matrix(column: Numeric, columns: int) -> Matrix:
    found = column.derived.get(columns)
    if not isinstance(found, Matrix):
        found = column.derived[columns] = Matrix(column, columns)
    return found


def array(element: Type, length: int, stride: int = 0, symbol: Symbol | None = None) -> Array:
    known = element.derived if symbol is None else symbol.arrays
    key = (element, length, stride)
    found = known.get(key)
    if not isinstance(found, Array):
        found = known[key] = Array(element, length, stride, symbol)
    return found


def pointer(pointee: Type, storage: str, stride: int = 0) -> Pointer:
    key = (storage, stride)
    found = pointee.derived.get(key)
    if not isinstance(found, Pointer):
        found = pointee.derived[key] = Pointer(pointee, storage, stride)
    return found


def image(
    texel: Numeric,
    dim: str,
    depth: int = 0,
    arrayed: bool = False,
    multisampled: bool = False,
    sampled: int = 1,
    format: str = "Unknown",
    combined: bool = False,
) -> Image:
    key = (dim, depth, arrayed, multisampled, sampled, format, combined)
    found = texel.derived.get(key)
    if not isinstance(found, Image):
        found = Image(texel, dim, depth, arrayed, multisampled, sampled, format, combined)
        texel.derived[key] = found
    return found


def without_arrays(type: Type) -> Type:
    while isinstance(type, Array):
        type = type.element
    return type


def same_shape(a: Type, b: Type) -> bool:
    """Whether a copy between the two is legal: they may differ in layout and names only."""
    pending = [(a, b)]
    seen: set[tuple[Type, Type]] = set()  # structs can double in size at each level
    while pending:
        a, b = pending.pop()
        if a is b or (a, b) in seen:
            continue
        seen.add((a, b))
        if a.length != b.length:
            return False
        if isinstance(a, Array) and isinstance(b, Array) and a.length_symbol is b.length_symbol:
            pending.append((a.element, b.element))
        elif isinstance(a, Struct) and isinstance(b, Struct):
            pending += [(a.child(i), b.child(i)) for i in range(a.length)]
        else:
            return False
    return True


VOID: Final = Type("void")
SAMPLER: Final = Type("sampler")
BOOL: Final = numeric("bool", 1)
INT: Final = numeric("int", 32)
UINT: Final = numeric("uint", 32)
FLOAT: Final = numeric("float", 32)
