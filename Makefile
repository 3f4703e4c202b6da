# Every target sets up what it needs in .venv. Only that set-up uses the network.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt $(PIP_ARGS)

.PHONY: setup demo test soak lint warm

setup: .venv/.encoders

demo: setup
	@for language in en zh; do \
		$(BIN)/masm classify examples/$$language/records.csv --ray \
			--examples examples/$$language/examples.csv --labels examples/$$language/labels.csv \
			--out out/demo-$$language.csv && \
		$(BIN)/python scripts/show_results.py out/demo-$$language.csv || exit 1; \
	done

# Two test files run at once, so neither may spin threads or starve the other's Ray workers.
test: setup .venv/.wordnet .venv/test-llm.gguf
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE RAY_worker_niceness=0 \
		$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder $(PYTEST_ARGS)

# The test with three hosts builds its network inside the namespace that .ci/offline makes.
soak: setup .venv/.wordnet
	PATH="$$PATH:$(CURDIR)/.tools/bin" .ci/offline $(BIN)/pytest -m soak $(PYTEST_ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

# Compiles the tests' imports and numba's kernels once, or both workers would at the same time.
warm: setup
	$(BIN)/python -c 'import ray.serve, ray.train.torch, sentence_transformers'
	$(BIN)/pytest --quiet -k test_settings_given_to_masm_fit

# NLTK comes first, so that WordNet can be fetched while the rest is installed.
.venv/.created:
	$(PYTHON) -m venv .venv
	$(INSTALL) nltk
	touch $@

.venv/.installed: pyproject.toml constraints.txt | .venv/.created
	$(INSTALL) --editable '.[dev,bench]'
	touch $@

.venv/.encoders: .venv/.installed
	$(BIN)/python scripts/fetch_encoders.py
	touch $@

# NLTK looks in .venv/nltk_data by itself. Without WordNet, the tests that need it are skipped.
.venv/.wordnet: | .venv/.created
	-PYTHONPATH=. $(BIN)/python scripts/fetch_wordnet.py .venv/nltk_data && touch $@

# Without this model, or without llama.cpp's llama-server, the tests that need them are skipped.
.venv/test-llm.gguf: scripts/fetch_test_llm.py | .venv/.installed
	-$(BIN)/python scripts/fetch_test_llm.py $@
