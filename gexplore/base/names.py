"""What ships with gexplore, by name. The command line needs these before anything is loaded."""

POLICIES = ("learned", "heuristic", "random", "untrained")
WORLDS = ("karel", "robustfill", "maze", "app")
