# Every target builds .venv first if it is missing or out of date.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test bench check-gpu docs reproduction check-install format clean

demo: $(INSTALLED)
	$(BIN)/compolab run quickstart --out out/quickstart

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

bench: $(INSTALLED)
	$(BIN)/python benchmarks/network_speed.py
	$(BIN)/python benchmarks/delta_speed.py
	$(BIN)/python benchmarks/padding_speed.py
	$(BIN)/python benchmarks/data_speed.py
	$(BIN)/python benchmarks/reading_speed.py
	$(BIN)/python benchmarks/split_speed.py
	$(BIN)/python benchmarks/engine_speed.py
	$(BIN)/python benchmarks/dask_speed.py
	$(BIN)/python benchmarks/cnn_speed.py
	$(BIN)/python benchmarks/ostia_noise.py
	$(BIN)/python benchmarks/word_length_speed.py
	$(BIN)/python -m pip install --quiet --requirement benchmarks/peers.txt
	$(BIN)/python benchmarks/ostia_speed.py
	$(BIN)/python benchmarks/word_lists_speed.py

check-gpu: $(INSTALLED)
	$(BIN)/python benchmarks/gpu_check.py

docs: $(INSTALLED)
	$(BIN)/python docs/reference/write.py

reproduction: $(INSTALLED)
	$(BIN)/python reproduction/page.py
	$(BIN)/python reproduction/results_page.py

check-install:
	PYTHON=$(PYTHON) .ci/check-install

format: $(INSTALLED)
	$(BIN)/ruff check --fix --exit-zero .
	$(BIN)/ruff format .

clean:
	find src -name __pycache__ -prune -exec rm -r {} +

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "compolab needs Python 3.11 or later: try make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
