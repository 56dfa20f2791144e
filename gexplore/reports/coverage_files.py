"""Replay under coverage.py, so that the figure and the files are the ones that users know."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import coverage

from gexplore.engine.files import write_output
from gexplore.engine.pool import Limits, Pool
from gexplore.engine.replay import Replay
from gexplore.engine.results import Figure
from gexplore.engine.scratch import Scratch
from gexplore.errors import TargetError
from gexplore.inputs.values import Input
from gexplore.worker.protocol import ARCS

_BATCH = 200  # a worker that dies takes what it has measured since the last batch with it


def measure(
    search: Pool, inputs: Sequence[Input], data: Path | None, xml: Path | None, lcov: Path | None
) -> Figure:
    files = tuple(search.known.atlas.paths)
    settings = replace(
        search.settings,
        timeout=10 * search.settings.timeout,
        coverage_home=str(Path(coverage.__file__).resolve().parent),
        coverage_files=files,
    )
    with Scratch() as folder:
        meter = coverage.Coverage(str(folder / "data"), branch=True, config_file=False)
        recorded = meter.get_data()
        recorded.add_arcs({})
        with Pool(search.program, settings, Limits(), known=search.known) as pool:
            for first in range(0, len(inputs) or 1, _BATCH):
                Replay(pool, inputs[first : first + _BATCH])
                any_entry = (next(iter(search.known.entries)),)
                for arcs in Replay(pool, [any_entry], ARCS).answers.values():
                    recorded.add_arcs({file: arcs[file] for file in files if file in arcs})
        recorded.touch_files(files)
        try:
            with warnings.catch_warnings(action="ignore"):
                meter.json_report(outfile=str(folder / "json"))
                if xml:
                    meter.xml_report(outfile=str(folder / "xml"))
                if lcov:
                    meter.lcov_report(outfile=str(folder / "lcov"))
        except coverage.CoverageException as error:
            raise TargetError(f"coverage.py cannot report on the target: {error}") from None
        for kind, path in {"data": data, "xml": xml, "lcov": lcov}.items():
            if path:
                write_output(path, (folder / kind).read_bytes())
        totals = json.loads((folder / "json").read_bytes())["totals"]
    return Figure(totals["covered_branches"], totals["num_branches"], "coverage.py")
