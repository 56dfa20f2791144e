"""gexplore: a fuzzer driven by a learned policy. See `docs/python-api.md`.

Names are imported on first use, so that `gexplore --help` does not pay for them.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gexplore.api.episodes import evaluate_world, explore
    from gexplore.api.fuzzing import fuzz, program_graph, replay
    from gexplore.base.errors import CheckpointError, GexploreError, TargetError, UsageError
    from gexplore.engine.results import Finding, Progress, Report
    from gexplore.engine.settings import Allow
    from gexplore.languages.seam import BuildOptions
    from gexplore.training.evaluation import evaluate
    from gexplore.training.recipe import Recipe
    from gexplore.training.trainer import train

__all__ = [
    "Allow",
    "BuildOptions",
    "CheckpointError",
    "Finding",
    "GexploreError",
    "Progress",
    "Recipe",
    "Report",
    "TargetError",
    "UsageError",
    "evaluate",
    "evaluate_world",
    "explore",
    "fuzz",
    "program_graph",
    "replay",
    "train",
]
_MODULES = (
    "base.errors",
    "languages.seam",
    "engine.settings",
    "engine.results",
    "api.fuzzing",
    "training.recipe",
    "training.evaluation",
    "api.episodes",
    "training.trainer",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if found := getattr(importlib.import_module(f"gexplore.{module}"), name, None):
                return found
    raise AttributeError(f"module 'gexplore' has no attribute {name!r}")
