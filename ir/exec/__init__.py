"""The interpreter: runs a shader with numpy, all invocations in step."""
