"""Native code beside lavapipe: the same SPIR-V, inputs and cores, in one process.

Each figure is the least of several runs. CPU time is user and system, of all threads. lavapipe
compiles partly in its first dispatch, so its compile time includes what that one takes longer.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))

import nirkit
from bench.measure import print_table
from nirkit.backend.llvm.compiler import processor_name
from nirkit.backend.llvm.run import Kernel
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.tools.gpu.interface import STORAGE_BUFFER
from support import lavapipe
from support.toolchain import compile_glsl

# The side of each kernel's square of workgroups.
KERNELS = {
    "mandelbrot": 48,
    "reduction": 64,
    "matrix-product": 16,
    "blur": 48,
    "ray-marcher": 48,
    "n-body": 40,
    "histogram": 48,
}
WORDS_PER_GROUP = 1024
TEXTURE_SIDE = 512


def timed(action):
    """Its result, and the elapsed and CPU seconds that it took."""
    before = np.array([time.perf_counter(), time.process_time()])
    return action(), np.array([time.perf_counter(), time.process_time()]) - before


def measure_kernel(name, side, runs):
    """Ours and lavapipe's: the seconds of a run, and of compiling."""
    source = (Path(__file__).parent / "Inputs/native" / f"{name}.comp").read_text()
    module, groups, random = compile_glsl(source), (side, side, 1), np.random.default_rng(0)
    data = random.random(max(side * side, 4) * WORDS_PER_GROUP, np.float32)
    texels = random.random((TEXTURE_SIDE, TEXTURE_SIDE, 4), np.float32)
    result = np.zeros(len(data), np.uint32 if "uint result" in source else np.float32)

    def compile_ours():
        shader = nirkit.load(module)
        nirkit.optimize(shader)
        nirkit.lower(shader, "llvm")
        arrays = {"result": result, "data": data, "picture": texels}
        used = {name: array for name, array in arrays.items() if f" {name}" in source}
        return Kernel(shader, Inputs(), Launch(groups=groups), in_place=used).dispatch

    with lavapipe.new_objects() as objects:
        peer = lavapipe.Dispatch(objects)
        peer_result = peer.bind(0, STORAGE_BUFFER, result.tobytes())
        peer.bind(1, STORAGE_BUFFER, data.tobytes())
        peer.bind_texture(2, texels)
        ours, our_compile = timed(compile_ours)
        theirs, their_compile = timed(lambda: peer.prepare(module, "main", {}, b"", groups))
        ours()
        their_compile += timed(theirs)[1]
        agrees = np.isclose(result, np.frombuffer(peer_result, result.dtype), 0.01, 0.01)
        # Rounding moves a few points across an edge of the fractal or of the scene.
        if not result.any() or agrees[result != 0].mean() < 0.98:
            sys.exit(f"{name}: the results differ from lavapipe's")
        our_run, their_run = np.min([[timed(ours)[1], timed(theirs)[1]] for _ in range(runs)], 0)
    return our_run, their_run, our_compile, their_compile - their_run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(KERNELS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--side", type=int, help="of the square of workgroups, for every kernel")
    arguments = parser.parse_args()
    measure_kernel("reduction", 1, 1)  # both sides load their libraries
    heads = ["Kernel", "Run, ms", "lavapipe", "Ratio", "CPU, ms", "lavapipe", "Ratio"]
    rows, ratios = [[*heads, "Compile, CPU ms", "lavapipe"]], []
    for name in arguments.kernels:
        side = arguments.side or KERNELS[name]
        ours, theirs, *compiles = measure_kernel(name, side, arguments.runs)
        ratios.append(ours / theirs)
        rows.append([name])
        for mine, peer in zip(ours * 1000, theirs * 1000, strict=True):
            rows[-1] += f"{mine:.1f}", f"{peer:.1f}", f"{mine / peer:.2f}"
        rows[-1] += [f"{cpu * 1000:.0f}" for _, cpu in compiles]
    wall, cpu = (f"{statistics.geometric_mean(each):.2f}" for each in zip(*ratios, strict=True))
    print(f"Native code for {processor_name()}, and lavapipe:")
    print_table([*rows, ["geometric mean", "", "", wall, "", "", cpu, "", ""]])


if __name__ == "__main__":
    main()
