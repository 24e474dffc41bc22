"""The parts of the parser."""
