"""All that runs beside the target. Standard library only, and never torch."""
