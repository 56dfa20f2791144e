"""C targets, as the coordinator sees them: parsed, compiled and disassembled, and never run."""
