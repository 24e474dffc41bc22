"""A `Machine` that does nothing itself, but writes the LLVM IR that will."""
