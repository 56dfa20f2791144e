"""From source files to graphs and workers, one package for each language."""
