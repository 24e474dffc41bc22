"""The machine that runs shaders on numpy arrays. Each file adds one topic of `Machine`."""
