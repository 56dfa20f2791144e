"""The worker's Python side: probes, imports, entry points and failures."""
