"""Reading SPIR-V, and the grammar that reading and writing share."""
