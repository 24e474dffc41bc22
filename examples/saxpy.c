/* Calls saxpy.comp as machine code. docs/native.md says how to build it. */
#include <stdio.h>

#include "saxpy.h"

enum { COUNT = 1000, GROUPS = (COUNT + 63) / 64 };

int main(void) {
    float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = i;
        y[i] = 1;
    }
    struct { float a; uint32_t count; } push = {2.5f, COUNT};
    nirkit_buffer buffers[NIRKIT_SAXPY_BUFFER_COUNT] = {
        [NIRKIT_SAXPY_X] = {.data = x, .size = sizeof x},
        [NIRKIT_SAXPY_Y] = {.data = y, .size = sizeof y},
    };
    nirkit_launch launch = {
        .buffers = buffers,
        .push_constants = {.data = &push, .size = sizeof push},
        .size = {GROUPS, 1, 1},
    };
    nirkit_failure failure;

    /* Threads could each take a part of the workgroups. */
    if (nirkit_saxpy(&launch, 0, GROUPS, &failure) != NIRKIT_OK)
        return 1;
    printf("y[%d] = %g\n", COUNT - 1, y[COUNT - 1]);

    /* Every access is checked against its buffer's size. */
    buffers[NIRKIT_SAXPY_Y].size /= 2;
    int status = nirkit_saxpy(&launch, 0, GROUPS, &failure);
    printf("with a short buffer: status %d in invocation %u\n", status, failure.invocation);
    return 0;
}
