"""Replay under coverage.py, so that the figure and the files are the ones that users know."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import coverage

from gexplore.base.errors import TargetError
from gexplore.base.files import write_output
from gexplore.base.scratch import Scratch
from gexplore.engine.pool import Limits, Pool
from gexplore.engine.replay import tool_counts
from gexplore.engine.results import Figure
from gexplore.inputs.values import Input

_BATCH = 200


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
            for arcs in tool_counts(pool, inputs, _BATCH):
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
