"""Run CPython's tests of one standard module against that module with probes in it."""

import importlib
import sys
import unittest
from random import Random
from types import SimpleNamespace

from gexplore.worker.protocol import Setup
from gexplore.worker.python.importer import Importer
from gexplore.worker.python.marks import Marks
from gexplore.worker.python.probes import Probes
from gexplore.worker.python.tracer import Tracer

module, suite, level = sys.argv[1:]
tracer = Tracer()
probes = Probes(tracer)
probes.watch(int(level))
setup = SimpleNamespace(**dict.fromkeys(Setup._fields, "") | {"sources": (module,)})
no_cache = SimpleNamespace(send=lambda *message: None, receive=lambda: (None,))
Importer(setup, no_cache, probes)
reached = set()


class Result(unittest.TextTestResult):
    def stopTest(self, test):
        tracer.facts(Random(0))  # reading any trace must be safe too
        Marks(tracer, probes.is_covered).of_last_trace()
        tracer.reset()
        reached.update(probes.log)
        probes.log.clear()


tests = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(f"test.{suite}"))
result = unittest.TextTestRunner(resultclass=Result).run(tests)
print(tests.countTestCases(), len(reached))
sys.exit(not result.wasSuccessful())
