PYTHON ?= python3
BIN := .venv/bin
# `make test EXTRAS=dev,spark` also installs PySpark, without which its test is skipped.
EXTRAS ?= dev
INSTALLED := .venv/installed-$(EXTRAS)

.PHONY: demo test lint

demo: $(INSTALLED)
	$(BIN)/absa predict examples/reviews.txt
	mkdir -p runs
	$(BIN)/absa predict examples/reviews.csv --output runs/demo.jsonl
	$(BIN)/absa report runs/demo.jsonl --by product --output runs/demo.html

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(INSTALLED): setup.cfg constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
