"""The worker's C side: the runtime that is linked into a target, and what drives it."""
