"""The shipped checkpoints, installed as the package `gexplore_models`."""
