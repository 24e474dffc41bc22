"""The IR, and the ways to get one: text, SPIR-V and GLSL."""
