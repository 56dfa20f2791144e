"""Wires the parts together. The package itself offers what users call."""
