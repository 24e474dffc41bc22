"""Static counts of shaders, and the comparison of two sets of them."""
