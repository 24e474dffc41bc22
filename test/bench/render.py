"""Time `nir-run` on a fragment shader of 250 float instructions, at 512x512.

python test/bench/render.py
"""

import resource
import subprocess
import tempfile
from pathlib import Path

LAYER = """
    p = fract(mat2(0.8, -0.6, 0.6, 0.8) * p * 1.3) - 0.5;
    d = length(p) * exp(-length(uv - 0.5));
    wave = smoothstep(0.0, 0.4, abs(sin(d * 9.0 + {0}.0)));
    sum += mix(0.5 + 0.5 * cos(vec3(0, 2, 4) + d * {0}.5), vec3(0), wave) * 0.3;
"""
SHADER = f"""#version 450
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {{
    vec2 p = uv; vec3 sum = vec3(0); float d, wave;
    {"".join(LAYER.format(layer) for layer in range(1, 11))}
    colour = vec4(sum, 1);
}}
"""


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "layers.frag").write_text(SHADER)
    subprocess.run(["nir-import", "layers.frag", "-o", "layers.nir"], cwd=folder, check=True)
    instructions = Path(folder, "layers.nir").read_text().count(" = f")
    started = children_seconds()
    command = ["nir-run", "layers.nir", "-size", "512x512", "-o", "layers.png"]
    subprocess.run(command, cwd=folder, check=True)
    print(f"{instructions} float instructions: {children_seconds() - started:.2f} s of CPU")
