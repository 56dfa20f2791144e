"""The report as JSON. `docs/formats.md` describes it."""

import json
from dataclasses import asdict

from gexplore.engine.results import Report

FORMAT_VERSION = 1


def to_json(report: Report) -> bytes:
    fields = asdict(report)
    content = {
        "version": FORMAT_VERSION,
        "branches": {"covered": fields.pop("covered"), "total": fields.pop("total")},
        "containment": {
            "protection": fields.pop("protection"),
            "blocked": [
                {"action": action, "subject": subject} for action, subject in fields.pop("blocked")
            ],
        },
    }
    return json.dumps(content | fields, indent=1).encode() + b"\n"
