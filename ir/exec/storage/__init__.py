"""Where values live while a shader runs, and the pointers into it."""
