"""Run a shader on symbols: one invocation, for all its inputs at once."""
