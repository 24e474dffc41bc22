"""The interpreter and a real driver must leave the same bytes in a compute shader's buffer."""

import numpy as np
import pytest

from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.report import written_buffers
from nirkit.ir.exec.run import run
from nirkit.ir.spirv.importer import import_spirv
from support.lavapipe import run_compute
from support.toolchain import compile_glsl

HEAD = """#version 450
layout(local_size_x = 4, local_size_y = 2) in;
uint me = gl_GlobalInvocationID.y * 8 + gl_GlobalInvocationID.x;
"""
WORDS = "layout(binding = 0) buffer B { uint w[]; } data;\n"
SHADERS = {
    "divergent loops": WORDS
    + """void main() {
        uint n = data.w[me] + 1, steps = 0, last = 0;
        while (n != 1) {
            last = n;
            if (++steps > 20 + me) break;
            if (n % 2 == 0) { n /= 2; continue; }
            for (uint i = 0; i < me % 3; i++) { if (i == n % 4) break; steps++; }
            n = 3 * n + 1;
        }
        data.w[me] = steps << 16 | last;
    }""",
    "calls, returns and switches": WORDS
    + """uint pick(inout uint a[4], uint k) {
        for (uint i = 0; i < 4; i++) { if (a[i] % 3 == k % 3) return i; a[i] += k; }
        switch (k % 4) { case 0: k += 5; case 1: return k * 2; case 2: break; default: k = 0; }
        return k + 100;
    }
    void main() {
        uint x = data.w[me], a[4] = uint[](x, x * 3, me, 9);
        uvec4 v = uvec4(1, 2, 3, 4);
        v[x % 4] = pick(a, me);
        if (me == 5) return;
        a[me % 4] = v[me % 4];
        data.w[me] = a[0] + a[x % 4] * 7 + v.z * 1000;
    }""",
    "shared memory and barriers": WORDS
    + """shared uint part[8];
    void main() {
        uint i = gl_LocalInvocationIndex;
        part[i] = data.w[me];
        for (uint s = 4; s > 0; s >>= 1) { barrier(); if (i < s) part[i] += part[i + s]; }
        barrier();
        data.w[me] = part[0] * 16 + gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    }""",
    "atomics": WORDS
    + """void main() {
        uint x = data.w[me];
        atomicAdd(data.w[40 + x % 3], x);
        atomicMax(data.w[44], x * me);
        atomicXor(data.w[45], x << me);
        data.w[me] = atomicCompSwap(data.w[64 + me], x, 7) + atomicExchange(data.w[96 + me], 1);
        data.w[46] = data.w.length();
    }""",
    "layouts": """
    struct Item { vec3 p; float s; mat2x3 r; mat3x2 c; float a[2]; };
    layout(binding = 0, std140, row_major) buffer B { layout(offset = 32) Item items[]; } data;
    void main() {
        if (me > 1) return;
        Item item = data.items[me];
        item.r[me] = item.p.zxy;
        item.c[2][me] = item.r[1 - me][2];
        item.a[me] = item.s;
        data.items[me + 2] = item;
    }""",
    "specialisation constants": WORDS
    + """layout(constant_id = 3) const int N = 2;
    layout(constant_id = 4) const bool TWICE = true;
    const int M = N > 3 ? N * 2 - 1 : 1;
    void main() {
        uint a[M];
        for (int i = 0; i < M; i++) a[i] = i * data.w[me];
        data.w[me] = a[M - 1] * (TWICE ? 2 : 1);
    }""",
}


@pytest.mark.parametrize("name", SHADERS)
def test_same_bytes(name):
    module = compile_glsl(HEAD + SHADERS[name])
    start = np.random.default_rng(1).integers(0, 50, 256, np.uint32)
    if name == "layouts":
        start = start.astype(np.float32)
    spec = {3: 5} if "constant_id" in SHADERS[name] else {}
    expected = run_compute(module, {0: start}, groups=(2, 2, 1), spec=spec)[0]
    inputs = Inputs({"data": start.tobytes()}, spec={str(id): value for id, value in spec.items()})
    ((memory, _),) = written_buffers(run(import_spirv(module), inputs, Launch(groups=(2, 2, 1))))
    assert (expected != start).any()
    assert memory.data[: memory.size].view(start.dtype).tolist() == expected.tolist()
