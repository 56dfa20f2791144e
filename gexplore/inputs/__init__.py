"""The one input representation. Standard library only: workers import it."""
