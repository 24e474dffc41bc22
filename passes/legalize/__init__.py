"""Passes that bring a shader within what SPIR-V, with the features that it has, can say."""
