"""What each opcode computes, by topic. Importing a topic adds its opcodes to the table."""
