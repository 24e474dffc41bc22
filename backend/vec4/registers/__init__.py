"""From virtual registers to the machine's own."""
