# Every target sets up .venv first, if it needs to. ARGS="key=value ..." passes settings on.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.installed

.PHONY: help install demo test test-slow lint docs dashboards benchmark soak fuzz

help:
	@echo "make install           create .venv, with fsl and its development tools"
	@echo "make demo              train SMILE and TRPN on built-in data, with no download"
	@echo "make test              the quick tests; make test-slow adds real processes, faults and installs"
	@echo "make lint              ruff, mypy and the order of imports"
	@echo "make reproduce-table2  SMILE's Table 2, and likewise 1, 3 and 4; ARGS=\"...\" passes settings to fsl.table"
	@echo "make dashboards        save the W&B workspaces; ARGS=\"dry_run=true\" needs no account"
	@echo "make benchmark         speed, as ratios against plain baselines"
	@echo "make soak              kill 50 jobs at random moments, and compare each with an uninterrupted run"
	@echo "make fuzz              fuzz each file reader for ten minutes; -j runs them in parallel"
	@echo "make docs              generate the API and key references, and the result tables in the docs"

install: $(READY)

# fsl/__init__.py holds the version, which pip records at installation.
$(READY): pyproject.toml fsl/__init__.py
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/python -m fsl.run +exp=trpn_demo $(ARGS)
	$(BIN)/python -m fsl.table +table=smile_table2 datasets=demo_graph methods=protonet,smile train_tasks=5,20 \
		seeds=2 budget=quick out=runs/demo $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest -n 2 -m "not slow" $(ARGS)

test-slow: $(READY)
	$(BIN)/python -m pytest -n 2 -m slow $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python -m experiments.docs

dashboards: $(READY)
	$(BIN)/python -m fsl.dashboards $(ARGS)

benchmark: $(READY)
	$(BIN)/python -m experiments.benchmarks $(ARGS)

soak: $(READY)
	$(BIN)/python -m experiments.soak $(ARGS)

FUZZ = $(addprefix fuzz-,csv workbook parquet npz gpn json jsonl xml pickle image checkpoint)
.PHONY: atheris $(FUZZ)
fuzz: $(FUZZ)
atheris: $(READY)
	$(BIN)/python -m pip install --quiet atheris
$(FUZZ): fuzz-%: atheris
	$(BIN)/python -m experiments.fuzz $* 600

TABLES = reproduce-table1 reproduce-table2 reproduce-table3 reproduce-table4
.PHONY: $(TABLES)
$(TABLES): reproduce-%: $(READY)
	$(BIN)/python -m fsl.table +table=smile_$* $(ARGS)
