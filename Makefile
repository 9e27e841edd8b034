# Offline, set STILLTRUE_CACHE to a copy of the model's cache, and TIKTOKEN_CACHE_DIR to a copy of
# tiktoken's (see "Working offline" in docs/deployment.md). Without the second, `test` uses the
# vocabulary that llama-index-core ships, and `demo` and `wheel-check` count bytes, with a warning.

PYTHON ?= python3
STORE := .demo/store

.PHONY: demo test test-lowest lint wheel-check

demo: .venv-demo/installed
	.venv-demo/bin/stilltrue import examples/conversation.jsonl --scope demo --store $(STORE)
	.venv-demo/bin/stilltrue recall "Where do I live?" --scope demo --store $(STORE) --budget 400
	.venv-demo/bin/stilltrue recall "What am I allergic to?" --scope demo --store $(STORE) --budget 400
	.venv-demo/bin/stilltrue recall "What exercise do I do?" --scope demo --store $(STORE) --budget 400

test: .venv/installed
	.venv/bin/python -m pytest -q -rs

# With the lowest versions that pyproject.toml allows. LlamaIndex's NLTK refuses linked files.
test-lowest: .venv/installed
	.venv/bin/uv venv --clear --python .venv/bin/python .venv-lowest
	.venv/bin/uv pip install --python .venv-lowest/bin/python --resolution lowest-direct \
		--link-mode copy -e '.[dev]'
	.venv-lowest/bin/python -m pytest -q -rs

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# The wheel alone, with no extra, has to work away from the checkout.
wheel-check: .venv/installed
	bash .ci/wheel-check

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -q -e '.[dev]'
	touch $@

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install -q -e .
	touch $@
