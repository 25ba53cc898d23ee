# make run [MODEL=qwen1.5b[,deepseek]] [STUDY=perturb] [DESIGN=factorial] [LIMIT=n] [BUDGET=cny] [UNTIL=07:30]
#          [ARGS="more flags"]

PYTHON ?= python3
VENV := .venv
JOSTLE := $(VENV)/bin/jostle

# Values reach the command through the environment, so that a path with spaces or quotes stays one word.
export MODEL STUDY DESIGN LIMIT BUDGET UNTIL

.PHONY: run status report test lint bench setup check-install

run: $(VENV)/.ready
	@exec $(JOSTLE) run $${STUDY:+"$$STUDY"} $${MODEL:+--model "$$MODEL"} $${LIMIT:+--limit "$$LIMIT"} \
		$${DESIGN:+--design "$$DESIGN"} $${BUDGET:+--budget "$$BUDGET"} $${UNTIL:+--until "$$UNTIL"} $(ARGS)

status: $(VENV)/.ready
	@$(JOSTLE) status $(ARGS)

report: $(VENV)/.ready
	@$(JOSTLE) report $(ARGS)

bench: $(VENV)/.ready
	@$(JOSTLE) bench $(ARGS)

test: $(VENV)/.ready-dev
	$(VENV)/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.ready-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict
	PYTHONPATH=src $(VENV)/bin/lint-imports --no-cache

check-install: $(VENV)/.ready-dev
	PYTHON="$(PYTHON)" sh scripts/check-install.sh $(or $(ARGS),wheel sdist git)

setup: $(VENV)/.ready

$(VENV)/.ready: pyproject.toml
	@sh scripts/setup.sh "$(PYTHON)" $(VENV) >&2
	@touch $@

$(VENV)/.ready-dev: pyproject.toml
	@sh scripts/setup.sh "$(PYTHON)" $(VENV) '[dev]' >&2
	@touch $@ $(VENV)/.ready
