"""Turn the features of texture operations that hardware may lack into arithmetic.

Where the shape of a texture matters, it comes from the deref's type, or else from the dimension
that Mesa prints. An operation with neither keeps those features.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import AUTHOR_TYPE, RELAXED
from nirkit.ir.core.graph import IDENTITY, Instr, Lanes
from nirkit.ir.core.instructions import Alu, Deref, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.stages import Stages
from nirkit.ir.core.types import Array, Image, Type, array, image
from nirkit.ir.edit.builder import after, before, lane, whole
from nirkit.ir.ops.indices import IMPLICIT_LOD, SAMPLER, TEXTURE
from nirkit.passes.analysis.lanes import origin
from nirkit.passes.analysis.operands import constant_lanes
from nirkit.passes.arguments import chosen_options
from nirkit.passes.context import Context
from nirkit.passes.lowering._words import scalars
from nirkit.passes.option_families import RECT, TEX
from nirkit.passes.registry import shader_pass

_AXES: Final = {"1D": 1, "2D": 2, "Rect": 2, "3D": 3, "Cube": 3}  # of the coordinates
_FETCHES: Final = ("txf", "txf_ms")
_SAMPLES: Final = ("tex", "txb", "txl", "txd", "tg4")
_NO_DERIVATIVES: Final = ("vertex", "tess_ctrl", "tess_eval", "geometry")


@shader_pass("lower-tex", "Turn projectors, offsets and gradients into arithmetic.", CONTROL_FLOW)
def lower_tex(shader: Shader, context: Context) -> bool:
    options = chosen_options(context, TEX | RECT, TEX)
    stages, progress = Stages(shader), False
    # The rectangles become 2D all together or not at all, and only a variable's type can change.
    if "lower_rect" in options and not _only_variables_hold_rectangles(shader):
        options.discard("lower_rect")
    for function in shader.functions:
        has_derivatives = any([stage not in _NO_DERIVATIVES for stage in stages.all_of(function)])
        for instr in function.instructions():
            if isinstance(instr, Tex) and _Lowering(shader, instr).run(options, has_derivatives):
                progress = True
    return ("lower_rect" in options and _declare_as_2d(shader)) or progress


class _Lowering:
    def __init__(self, shader: Shader, tex: Tex) -> None:
        self.shader = shader
        self.tex = tex
        self.builder = before(tex)
        self.builder.flags = self.builder.flags.without_bits(RELAXED | AUTHOR_TYPE)
        self.progress = False
        handle = tex.source("texture_deref")
        deref = None if handle is None else handle.value
        type = deref.type if isinstance(deref, Deref) else None
        self.dim = type.dim if isinstance(type, Image) else tex.dim
        self.axes = _AXES.get(self.dim, 0)
        self.sides = min(self.axes, 2) if self.dim == "Cube" else self.axes  # lanes of a size
        self.arrayed: bool = isinstance(type, Image) and type.arrayed
        if not isinstance(type, Image) and self.axes and "coord" in tex.roles:
            self.arrayed = self._operand("coord").components > self.axes

    def run(self, options: set[str], has_derivatives: bool) -> bool:
        tex, roles, is_rect = self.tex, self.tex.roles, self.dim == "Rect"
        if "lower_txp" in options:
            self._project()
        if "offset" in roles and self._wants_no_offset(options):
            self._add_offset()
        if tex.op in ("tex", "txb"):
            if "lower_invalid_implicit_lod" in options and not has_derivatives:
                self._sample_at(self.builder.real(0.0))
            elif "lower_min_lod" in options and "min_lod" in roles and self.axes and not is_rect:
                self._project()
                self._sample_at(self._implicit_level())
        if tex.op == "txd" and self.axes and self._wants_no_gradients(options):
            self._sample_at(self.builder.real(0.0) if is_rect else self._gradient_level())
        if "lower_array_layer_round_even" in options and self.arrayed and tex.op in _SAMPLES:
            self._round_layer()
        if "lower_txs_lod" in options and tex.op == "txs" and "lod" in roles and self.axes:
            self._halve_size()
        if "lower_rect" in options and is_rect:
            self._normalize()
        return self.progress

    def _wants_no_offset(self, options: set[str]) -> bool:
        """A filtered offset counts texels of the level that is read, so that must be the first."""
        op = self.tex.op
        if op in _FETCHES:
            return "lower_txf_offset" in options
        if self.dim == "Rect":
            return "lower_rect_offset" in options
        has_level = "lod" in self.tex.roles or "bias" in self.tex.roles
        return "lower_tg4_offset" in options and op == "tg4" and self.dim == "2D" and not has_level

    def _wants_no_gradients(self, options: set[str]) -> bool:
        cases = {
            "lower_txd": True,
            "lower_txd_cube_map": self.dim == "Cube",
            "lower_txd_3d": self.dim == "3D",
            "lower_txd_shadow": "comparator" in self.tex.roles,
            "lower_txd_clamp": "min_lod" in self.tex.roles,
        }
        return any([applies and option in options for option, applies in cases.items()])

    def _operand(self, role: str) -> Instr:
        return self.tex.srcs[self.tex.roles.index(role)].value

    def _set(self, role: str, value: Instr) -> None:
        src = self.tex.source(role)
        if src is None:
            self.tex.add_role(role, value)
        else:
            src.set(value, IDENTITY[value.components])
        self.progress = True

    def _take(self, role: str) -> Instr:
        position, value = self.tex.roles.index(role), self._operand(role)
        self.tex.remove_src(self.tex.srcs[position])
        del self.tex.roles[position]
        self.progress = True
        return value

    def _float(self, value: Instr, bits: int = 32) -> Instr:
        return value if value.bit_size == bits else self.builder.alu(f"f2f{bits}", value)

    def _point(self, count: int) -> Lanes:
        return Lanes(self._operand("coord"), IDENTITY[count])

    def _move_point(self, moved: Instr) -> None:
        """Replace the leading coordinates, and keep any layer."""
        rest = scalars(whole(self._operand("coord")))[moved.components :]
        self._set("coord", self.builder.vec(scalars(whole(moved)) + rest))

    def _project(self) -> None:
        if "projector" not in self.tex.roles:
            return
        projector, coord = self._take("projector"), self._operand("coord")
        point = self._point(coord.components - self.arrayed)
        self._move_point(self.builder.alu("fdiv", point, self._float(projector, coord.bit_size)))
        if "comparator" in self.tex.roles:
            reference = self._operand("comparator")
            divisor = self._float(projector, reference.bit_size)
            self._set("comparator", self.builder.alu("fdiv", reference, divisor))

    def _add_offset(self) -> None:
        self._project()
        alu, bits, offset = self.builder.alu, self._operand("coord").bit_size, self._take("offset")
        point = self._point(offset.components)
        if self.tex.op in _FETCHES:
            step = offset if offset.bit_size == bits else alu(f"i2i{bits}", offset)
            self._move_point(alu("iadd", point, step))
            return
        step = alu("i2f32", offset)
        if self.dim != "Rect":
            step = alu("fdiv", step, self._size())
        self._move_point(alu("fadd", point, self._float(step, bits)))

    def _query(self, op: str, dest_type: str, lanes: int, kinds: tuple[str, ...]) -> Tex:
        """Another operation on the same texture, and on the same sampler if `kinds` has that."""
        tex, query = self.tex, Tex(op, dest_type, 32, lanes)
        self.shader.add_capability("ImageQuery")
        query.dim, query.access = tex.dim, tex.access
        query.indices = {k: n for k, n in tex.indices.items() if k in (TEXTURE.key, SAMPLER.key)}
        for role, src in zip(tex.roles, tex.srcs, strict=True):
            if role.partition("_")[0] in kinds:
                query.add_role(role, src.value)
        return query

    def _size(self) -> Instr:
        """Of the first level, as floats."""
        query = self._query("txs", "int32", self.sides + self.arrayed, ("texture",))
        query.add_role("lod", self.builder.integer(0))
        self.builder.insert(query)
        return self.builder.alu("i2f32", Lanes(query, IDENTITY[self.sides]))

    def _implicit_level(self) -> Instr:
        query = self._query("lod", "float32", 2, ("texture", "sampler"))
        query.add_role("coord", self.builder.mov(self._point(self.axes)))
        self.builder.insert(query)
        return self.builder.mov(lane(query, 1))

    def _gradient_level(self) -> Instr:
        """log2 of the longer gradient, in texels."""
        self._project()
        alu, size = self.builder.alu, self._size()
        squares: list[Instr] = []
        for role in ("ddx", "ddy"):
            slope = self._float(self._take(role))
            if self.dim == "Cube":
                slope = alu("fmul", self._on_face(slope), lane(size, 0))
            else:
                slope = alu("fmul", slope, size)
            squares.append(alu(f"fdot{self.axes}" if self.axes > 1 else "fmul", slope, slope))
        log = alu("flog2", alu("fmax", squares[0], squares[1]))
        return alu("fmul", log, self.builder.real(0.5))

    def _on_face(self, slope: Instr) -> Instr:
        """The slope of direction / (2 * major axis), by the quotient rule. One lane comes out 0."""
        alu = self.builder.alu
        direction = self._float(self.builder.mov(self._point(3)))
        major, change = lane(direction, 0), lane(slope, 0)
        for axis in (1, 2):
            wins = alu("fge", alu("fabs", lane(direction, axis)), alu("fabs", major))
            major = whole(alu("bcsel", wins, lane(direction, axis), major))
            change = whole(alu("bcsel", wins, lane(slope, axis), change))
        across = alu("fsub", slope, alu("fmul", direction, alu("fdiv", change, major)))
        return alu("fdiv", across, alu("fadd", major, major))

    def _sample_at(self, level: Instr) -> None:
        for role, combiner in (("bias", "fadd"), ("min_lod", "fmax")):
            if role in self.tex.roles:
                level = self.builder.alu(combiner, level, self._float(self._take(role)))
        for role in ("ddx", "ddy"):
            if role in self.tex.roles:
                self._take(role)
        self.tex.op = "txl"
        self.tex.indices = {k: n for k, n in self.tex.indices.items() if k != IMPLICIT_LOD.key}
        self._set("lod", level)

    def _round_layer(self) -> None:
        lanes = scalars(whole(self._operand("coord")))
        layer = origin(lanes[-1].value, lanes[-1].swizzle[0])[0]
        if not (isinstance(layer, Alu) and layer.op.name == "fround_even"):
            lanes[-1] = whole(self.builder.alu("fround_even", lanes[-1]))
            self._set("coord", self.builder.vec(lanes))

    def _halve_size(self) -> None:
        tex, level = self.tex, self._operand("lod")
        if constant_lanes(whole(level)) == (0,):
            return
        self._set("lod", self.builder.integer(0, level.bit_size))
        uses, builder = tex.uses(), after(tex)
        sides = Lanes(tex, IDENTITY[min(self.sides, tex.components)])
        count = level if level.bit_size == 32 else builder.alu("u2u32", level)
        halved = builder.alu(
            "imax", builder.alu("ushr", sides, count), builder.integer(1, tex.bit_size)
        )
        halved = builder.alu("imin", halved, sides)  # a null texture has the size 0
        result = builder.vec(scalars(whole(halved)) + scalars(whole(tex))[halved.components :])
        for use in uses:
            use.set(result)

    def _normalize(self) -> None:
        """A rectangle has one level, and its coordinates count texels."""
        tex = self.tex
        tex.dim, self.dim = tex.dim and "2D", "2D"
        self.progress = True
        if tex.op in ("txs", "txf"):
            self._set("lod", self.builder.integer(0))
        elif "coord" in tex.roles:
            size = self._size()
            for role in ("coord", "ddx", "ddy"):
                if role in tex.roles:
                    value = self._operand(role)
                    scale = self._float(size, value.bit_size)
                    self._set(role, self.builder.alu("fdiv", value, scale))


def _as_2d(type: Type) -> Type:
    if isinstance(type, Array):
        element = _as_2d(type.element)
        if element is not type.element:
            return array(element, type.length, type.stride, type.length_symbol)
    if isinstance(type, Image) and type.dim == "Rect" and type.sampled != 2:
        return image(
            type.texel, "2D", type.depth, False, False, type.sampled, type.format, type.combined
        )
    return type


def _rectangles(shader: Shader) -> list[Deref]:
    found = [i for each in shader.functions for i in each.instructions() if isinstance(i, Deref)]
    return [deref for deref in found if _as_2d(deref.type) is not deref.type]


def _only_variables_hold_rectangles(shader: Shader) -> bool:
    for deref in _rectangles(shader):
        variable = deref.root().variable
        if variable not in shader.variables or any([step.member for step in deref.path()]):
            return False
        if not all([isinstance(use.user, (Deref, Tex)) for use in deref.uses()]):
            return False
    return True


def _declare_as_2d(shader: Shader) -> bool:
    for deref in _rectangles(shader):
        deref.type = _as_2d(deref.type)
    changed = [each for each in shader.variables if _as_2d(each.type) is not each.type]
    for variable in changed:
        variable.type = _as_2d(variable.type)
    return bool(changed)
