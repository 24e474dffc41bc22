"""What the outside gives a shader: inputs, resources, constants and invocations."""
