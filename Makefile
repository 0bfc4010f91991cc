PYTHON_VERSION := $(strip $(shell cat .python-version))
BIN := .venv/bin
HAS_VERSION := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")'

# The first interpreter of that version. `make PYTHON=/path/to/python` names another.
PYTHON ?= $(shell for python in python$(PYTHON_VERSION) python3 "$$(uv python find $(PYTHON_VERSION) 2>/dev/null)"; do \
	"$$python" $(HAS_VERSION) 2>/dev/null && echo "$$python" && break; done)

.PHONY: run test lint speed

run: .venv/installed
	$(BIN)/evbench run

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

speed: .venv/installed-dev .venv-peers/installed
	$(BIN)/python -m benchmarks.speed

# An existing environment may hold the user's own packages, so it is never replaced.
.venv/python-$(PYTHON_VERSION) .venv-peers/python-$(PYTHON_VERSION):
	@if [ -e $(@D)/bin/python ]; then \
		$(@D)/bin/python $(HAS_VERSION) || { \
			echo "$(@D) has $$($(@D)/bin/python -V), and evbench needs $(PYTHON_VERSION). Run: rm -r $(@D)"; exit 1; } >&2; \
	else \
		"$(PYTHON)" $(HAS_VERSION) 2>/dev/null || { \
			echo "evbench needs Python $(PYTHON_VERSION), and make found no such interpreter. Install it with"; \
			echo "'uv python install $(PYTHON_VERSION)', with 'pyenv install $(PYTHON_VERSION)' or from python.org,"; \
			echo "or give its path: make PYTHON=/path/to/python$(PYTHON_VERSION)"; exit 1; } >&2; \
		"$(PYTHON)" -m venv $(@D); \
	fi
	@touch $@

.venv/installed: pyproject.toml .venv/python-$(PYTHON_VERSION)
	$(BIN)/pip install -q -e .
	touch $@

# face-alignment's own requirements would add a second OpenCV, which needs libGL.
.venv/installed-dev: pyproject.toml .venv/python-$(PYTHON_VERSION)
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/pip install -q --no-deps --upgrade face-alignment
	touch $@ .venv/installed

# The peers pin their own versions, and several are GPL. One that does not install is left out.
.venv-peers/installed: benchmarks/speed/peers.txt .venv-peers/python-$(PYTHON_VERSION)
	while read -r peer; do .venv-peers/bin/pip install -q "$$peer" || echo "Leaving out $$peer." >&2; done < $<
	-.venv-peers/bin/pip install -q --no-deps --upgrade --target .venv-peers/torch-peers spikingjelly loguru
	touch $@
