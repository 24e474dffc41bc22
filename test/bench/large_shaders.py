"""Large inputs for the speed benchmark. To write them into a folder, for profiling:

    python test/bench/large_shaders.py FOLDER [SIZE]

Every statement feeds the result and nothing is constant, so no optimiser can drop the work.
"""

import argparse
import array
import subprocess
from pathlib import Path

SIZE = 100_000
LOOPS = 256
LIVE = 600
ELEMENTS = 200_000
BREAKS = 10_000
DEPTH = 1000

_SHADER = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Data {{ vec4 data[]; }};
{functions}
void main() {{
    uint id = gl_GlobalInvocationID.x * 3u;
    vec4 a = data[id], b = data[id + 1u], c = data[id + 2u];
{statements}
    data[id] = a + b + c;
}}
"""


def _compute(statements, functions=()):
    return _SHADER.format(functions="\n".join(functions), statements="\n".join(statements))


def _lane(number):
    """The twelve lanes of a, b and c in turn."""
    return f"{'abc'[number % 3]}.{'xyzw'[number % 4]}"


def _factor(number):
    return f"0.{number % 61 + 21}"


def straight_line(count):
    return _compute(
        f"{_lane(i)} = {_lane(i + 11)} * {_factor(i)} + {_lane(i + 5)} * {_lane(i)};"
        for i in range(count)
    )


def sequential_ifs(count):
    return _compute(
        f"if ({_lane(i + 11)} > {_factor(i)}) {_lane(i)} = {_lane(i)} * {_factor(i + 7)} + "
        f"{_lane(i + 5)}; else {_lane(i + 1)} -= {_lane(i + 7)};"
        for i in range(count)
    )


def small_calls(count):
    functions = [
        f"vec4 step{i}(vec4 p, vec4 q) {{ return p.yzwx * {_factor(i)} + q; }}" for i in range(8)
    ]
    names = "abcab"
    calls = (
        f"{names[i % 3]} = step{i % 8}({names[i % 3 + 2]}, {names[i % 3 + 1]});"
        for i in range(count)
    )
    return _compute(calls, functions)


def small_loops(count):
    """Loops of eight rounds over a local array, which is in registers once they are unrolled."""
    loops = [
        f"[[unroll]] for (int j = 0; j < 8; j++) "
        f"cells[j] = cells[j] * {2 * (i % 5) + 3}u + cells[(j + {i % 7 + 1}) & 7];"
        for i in range(count)
    ]
    return _compute(
        [
            "uint cells[8];",
            *(f"cells[{j}] = floatBitsToUint({_lane(j)});" for j in range(8)),
            *loops,
            *(f"{_lane(j)} = float(cells[{j}]);" for j in range(8)),
        ]
    )


def live_variables(count):
    """One loop that carries so many vectors, which is far more than there are registers."""
    return _compute(
        [
            *(f"vec4 v{i} = data[id + {i}u];" for i in range(count)),
            "for (uint trip = floatBitsToUint(a.x) & 3u; trip < 5u; trip++) {",
            *(
                f"if (v{(i + 3) % count}.x > 0.5) v{i} = v{i} * b + v{(i + 1) % count};"
                for i in range(count)
            ),
            "}",
            *(f"c += v{i};" for i in range(count)),
        ]
    )


def array_copy(length):
    return f"""#version 450
layout(binding = 0) buffer Data {{ float given[{length}], copied[{length}]; }};
void main() {{ copied = given; }}
"""


def reversed_breaks(count):
    """As `.nir`, since no front end lists a phi's sources in this order."""
    exits = "".join(
        f"%k{i} = load_const ({i})\n%v{i} = imul %n, %k{i}\n%c{i} = ieq %v{i}, %x\n"
        f"if %c{i} {{\nblock exit{i}:\nbreak\n}}\n"
        for i in range(count)
    )
    sources = ", ".join(f"exit{i}: %v{i}" for i in reversed(range(count)))
    return (
        "decl_var shader_in flat uint x location=0\ndecl_var shader_out uint y location=0\n"
        "impl main {\nblock top:\n%in = deref_var &x\n%x = @load_deref (%in)\n"
        f"loop {{\n%n = phi top: %x, again: %next\n{exits}block again:\n%next = iadd %n, %x\n}}\n"
        f"%found = phi {sources}\n%out = deref_var &y\n@store_deref (%out, %found)\n}}\n"
    )


def call_chain(depth):
    functions = ["float f0(float x) { return x; }"] + [
        f"float f{i}(float x) {{ if (x > {i}.5) return x; return f{i - 1}(x * 1.5) + x; }}"
        for i in range(1, depth)
    ]
    return _compute([f"a.x = f{depth - 1}(b.x);"], functions)


SHAPES = {"straight": straight_line, "ifs": sequential_ifs, "calls": small_calls}


def count_instructions(path):
    words = array.array("I", Path(path).read_bytes())
    position, count = 5, 0
    while position < len(words):
        position += words[position] >> 16
        count += 1
    return count


def write_spirv(source, path, flags=()):
    """Compile GLSL to `path`, and leave the source beside it."""
    glsl = path.with_suffix(".comp")
    glsl.write_text(source)
    subprocess.run(["glslangValidator", "-V", "--quiet", *flags, "-o", path, glsl], check=True)
    return path


def write_sized(shape, instructions, folder):
    """A module of one of `SHAPES`, with about so many SPIR-V instructions."""
    path = Path(folder, f"{shape}-{instructions}.spv")
    few, more = (count_instructions(write_spirv(SHAPES[shape](n), path)) for n in (120, 240))
    count = 120 + round((instructions - few) * 120 / (more - few))
    return write_spirv(SHAPES[shape](max(count, 1)), path)


def write_loops(count, folder):
    return write_spirv(small_loops(count), Path(folder, f"loops-{count}.spv"))


def write_nir(lines, folder):
    """A chain of arithmetic as `.nir`."""
    path = Path(folder, f"chain-{lines}.nir")
    last = max(lines - 8, 2)
    with path.open("w") as file:
        file.write(
            "shader: MESA_SHADER_FRAGMENT\n"
            "decl_var shader_in INTERP_MODE_NONE none float x (VARYING_SLOT_VAR0.x, 0, 0)\n"
            "decl_var shader_out INTERP_MODE_NONE none float y (FRAG_RESULT_DATA0.x, 0, 0)\n"
            "impl main {\n"
            "    32 %x = deref_var &x (shader_in float)\n"
            "    32 %0 = @load_deref (%x)\n"
        )
        file.writelines(
            f"    32 %{i} = {('fadd', 'fmul')[i % 2]} %{i - 1}, %{i // 2}\n" for i in range(1, last)
        )
        file.write(
            "    32 %y = deref_var &y (shader_out float)\n"
            f"       @store_deref (%y, %{last - 1}) (wrmask=x)\n}}\n"
        )
    return path


def write_mlir(lines, folder):
    """The same chain for xdsl-opt."""
    path = Path(folder, f"chain-{lines}.mlir")
    last = max(lines - 2, 2)
    with path.open("w") as file:
        file.write("func.func @main(%0 : f32) -> f32 {\n")
        file.writelines(
            f"  %{i} = arith.{('addf', 'mulf')[i % 2]} %{i - 1}, %{i // 2} : f32\n"
            for i in range(1, last)
        )
        file.write(f"  func.return %{last - 1} : f32\n}}\n")
    return path


def main():
    parser = argparse.ArgumentParser(description="Write the speed benchmark's large inputs.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("size", type=int, nargs="?", default=SIZE, help="in SPIR-V instructions")
    arguments = parser.parse_args()
    folder, size = arguments.folder, arguments.size
    folder.mkdir(parents=True, exist_ok=True)
    modules = [write_sized(shape, each, folder) for shape in SHAPES for each in (size // 10, size)]
    for path in [*modules, write_loops(LOOPS, folder)]:
        print(f"{path}: {count_instructions(path):,} instructions")
    print(write_nir(size, folder))


if __name__ == "__main__":
    main()
