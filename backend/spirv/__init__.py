"""The SPIR-V back end. `emitter.emit_spirv` is its entry."""
