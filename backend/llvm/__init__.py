"""Shaders as machine code, through LLVM. Only `compiler.py` needs llvmlite."""
