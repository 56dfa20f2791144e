PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmark programs

demo: .venv/installed
	$(BIN)/gexplore fuzz examples/shipping.py --time 3 || test $$? = 1  # 1: it found the bug

test: .venv/installed programs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

benchmark: .venv/installed
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python -m compileall -q gexplore
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.publish
	$(BIN)/python -m benchmarks.policies
	$(BIN)/python -m benchmarks.c_race
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.endurance
	$(BIN)/python -m benchmarks.commands
	rm -r build/benchmark

# The tests compile C, and drive a browser.
programs:
	@command -v gcc >/dev/null && command -v chromium >/dev/null || { \
		apt="$$(test "$$(id -u)" = 0 || echo sudo) apt-get -qq"; \
		$$apt update && $$apt install -y --no-install-recommends gcc libc6-dev chromium >/dev/null; }

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
