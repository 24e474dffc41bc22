"""The opcode table: the types, properties and one meaning of each ALU operation."""
