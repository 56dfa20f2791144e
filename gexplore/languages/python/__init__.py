"""Python targets, as the coordinator sees them: read, never imported."""
