"""The C header of a compiled shader: `interface.py` for C, and the shader's own table."""

from __future__ import annotations

import re
from itertools import count, takewhile
from typing import Final

from nirkit.backend.llvm.interface import (
    MAX_LEVELS,
    STATUSES,
    VERTICES_PER_UNIT,
    Port,
    Program,
)
from nirkit.ir.exec.batch import DEFAULT_STEP_LIMIT
from nirkit.ir.exec.interface.resources import ELEMENTS, Resources
from nirkit.ir.exec.interface.slots import LOCATION

_TYPES: Final = f"""\
#ifndef NIRKIT_TYPES
#define NIRKIT_TYPES

enum {{ {", ".join(f"NIRKIT_{status}" for status in STATUSES)} }};

typedef struct {{
    void *data;
    uint64_t size; /* in bytes */
    /* Only for textures and images, whose texels are four 32-bit channels. */
    uint32_t width, height, depth, layers, levels;
    uint32_t level_start[{MAX_LEVELS}]; /* in texels */
    void *reserved;
}} nirkit_buffer;

typedef struct {{
    const nirkit_buffer *buffers;
    nirkit_buffer push_constants;
    uint32_t size[3];    /* workgroups; or a width and a height; or a number of vertices */
    uint64_t step_limit; /* 0 is {DEFAULT_STEP_LIMIT:,} */
    /* For descriptors that are chosen at run time, and device addresses. It may give NULL. */
    const nirkit_buffer *(*find)(void *context, uint32_t number, uint32_t reserved);
    void *context;
}} nirkit_launch;

typedef struct {{
    uint32_t line, invocation, reserved[3];
}} nirkit_failure;

#endif
"""
_UNITS: Final = {"compute": "workgroups", "fragment": "pairs of rows"}


def identifier(name: str) -> str:
    """Any name as part of one of C's."""
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")


def write_header(program: Program, resources: Resources) -> str:
    prefix, names = program.name.upper(), {"BUFFER_COUNT"}

    def constant(name: str, value: int, note: str) -> str:
        name = identifier(name).upper()
        while name in names:
            name += "_"
        names.add(name)
        return f"    {prefix}_{name} = {value}, /* {note} */"

    lines = [constant(*_describe(slot, resources, n)) for n, slot in enumerate(program.slots)]
    lines.append(f"    {prefix}_BUFFER_COUNT = {len(program.slots)}")
    if program.finds:
        lines[:0] = [
            constant(f"number of {binding.name}", number, "for `find`; add the element's index")
            for number in takewhile(resources.is_descriptor, count(ELEMENTS, ELEMENTS))
            if (binding := resources.binding(number)).is_array
        ]
    units = _UNITS.get(program.stage, f"batches of {VERTICES_PER_UNIT} vertices")
    table = "\n".join(lines)
    return f"""\
/* Written by nirkit. */
#pragma once
#include <stdint.h>

{_TYPES}
/* The places in nirkit_launch.buffers. */
enum {{
{table}
}};

/* Runs the {units} from `first` up to `end`, and gives NIRKIT_OK or the first error.
   Threads may run different ranges of one launch at once. */
#ifdef __cplusplus
extern "C"
#endif
int {program.name}(const nirkit_launch *launch, uint64_t first, uint64_t end,
    nirkit_failure *failure);
"""


def _describe(slot: int | Port, resources: Resources, index: int) -> tuple[str, int, str]:
    if isinstance(slot, Port):
        family, position = slot.key
        place = f"{family}{position // 4}_{position % 4}" if family == LOCATION else None
        name = f"{'in' if slot.is_input else 'out'} {place or f'{family}_{position}'}"
        return name, index, f"{identifier(slot.name)}: {slot.stored_bits} bits for each invocation"
    binding = resources.binding(slot)
    name = f"{binding.name} {slot % ELEMENTS}" if binding.is_array else binding.name
    return name, index, re.sub(r"[^\w .]", "_", binding.label, flags=re.ASCII)
