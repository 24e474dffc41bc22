"""GLSL to SPIR-V, through the glslangValidator program."""
