"""Seeded pipelines of every kind of varying, written and read in every way, keep their picture."""

import random

import pytest

from support.linking import linked

# Each type with its count of locations, and the paths to its scalars.
TYPES = {
    "float": (1, [""]),
    "vec2": (1, [".x", ".y"]),
    "vec3": (1, [".x", ".y", ".z"]),
    "ivec2": (1, [".x", ".y"]),
    "dvec3": (2, [".x", ".y", ".z"]),
    "mat2": (2, ["[0].x", "[0].y", "[1].x", "[1].y"]),
    "vec2[2]": (2, ["[0].x", "[0].y", "[1].x", "[1].y"]),
    "S": (2, [".a", ".b.x", ".b.y"]),
}
QUALIFIERS = ["", "", "", "flat", "noperspective", "centroid"]
COMMON = "struct S { float a; vec2 b; }; layout(binding=0) uniform U { vec4 u; int k; };"


class Interface:
    def __init__(self, chance):
        self.members, self.scalars, location = [], [], 0
        self.is_block = chance.random() < 0.4
        for index in range(chance.randint(2, 5)):
            type = chance.choice(list(TYPES))
            qualifier = "flat" if type[0] in "id" else chance.choice(QUALIFIERS)
            self.members.append((f"layout(location={location}) {qualifier}", type, f"v{index}"))
            base = {"i": "int", "d": "double"}.get(type[0], "float")
            self.scalars += [(f"v{index}", path, base) for path in TYPES[type][1]]
            location += TYPES[type][0] + chance.randint(0, 1)

    def declare(self, way, each=""):
        if self.is_block:
            members = " ".join(" ".join(member) + ";" for member in self.members)
            return f"{way} B{way} {{ {members} }} {way}_{each};"
        return " ".join(f"{at} {way} {t} {way}_{name}{each};" for at, t, name in self.members)

    def spell(self, way, name, path, vertex=""):
        return f"{way}_{vertex}.{name}{path}" if self.is_block else f"{way}_{name}{vertex}{path}"

    def read(self, chance, vertex=""):
        name, path, _ = chance.choice(self.scalars)
        if chance.random() < 0.15:
            path = path.replace("[1]", "[k & 1]")
        return f"float({self.spell('in', name, path, vertex)})"

    def write(self, chance, source):
        """Every scalar is written, and some again: under a condition, or from another."""
        values = ["0.5", "2.0", *(f"{source()} * u.x + {source()}" for _ in range(6))]
        places = [(self.spell("out", name, path), base) for name, path, base in self.scalars]
        lines = [f"{place} = {base}({chance.choice(values)});" for place, base in places]
        for place, base in chance.sample(places, 2):
            value = chance.choice([*values, chance.choice(places)[0]])
            lines.append(f"if ({source()} > 0.4) {place} = {base}({value});")
        return "\n".join(lines)


def random_pipeline(seed):
    chance = random.Random(seed)
    first = last = Interface(chance)
    writes = first.write(chance, lambda: f"{chance.choice('pq')}.{chance.choice('xyz')}")
    stages = {"vert": f"{first.declare('out')} void main() {{ gl_Position = p; {writes} }}"}
    if chance.random() < 0.4:
        last = Interface(chance)
        writes = last.write(chance, lambda: first.read(chance, chance.choice(["[i]", "[1]"])))
        stages["geom"] = f"""layout(triangles) in; layout(triangle_strip, max_vertices=3) out;
            {first.declare("in", "[]")} {last.declare("out")}
            void main() {{ for (int i = 0; i < 3; i++) {{
                gl_Position = gl_in[i].gl_Position; {writes} EmitVertex(); }} }}"""
    forms = ["{}", "{} + {}", "{} * u.y - {}", "{} * {}", "sin({} * 3 + 1)"]
    lanes = [chance.choice(forms).format(last.read(chance), last.read(chance)) for _ in range(4)]
    stages["frag"] = f"{last.declare('in')} void main() {{ o = vec4({', '.join(lanes)}); }}"
    return {stage: COMMON + text for stage, text in stages.items()}


@pytest.mark.parametrize("seed", range(8))
def test_a_random_pipeline(seed):
    linked(optimize=seed % 4 > 0, **random_pipeline(seed))
