"""Generated programs, imitation, reinforcement and evaluation."""
