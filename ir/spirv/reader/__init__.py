"""The parts of the SPIR-V importer."""
