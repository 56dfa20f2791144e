"""The errors that a user can put right. The command line exits with status 2 on each."""


class GexploreError(Exception):
    """Its message names the cause, and needs no traceback."""


class UsageError(GexploreError):
    """An option, or a file that an option names, cannot be used."""


class TargetError(GexploreError):
    """The target cannot be found, parsed, imported or called."""


class CheckpointError(GexploreError):
    """A checkpoint is missing, damaged or in an unknown format."""
