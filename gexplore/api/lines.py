"""The parts of the reports that the command line prints."""

from gexplore.reports.ci import annotation, figures

__all__ = ["annotation", "figures"]
