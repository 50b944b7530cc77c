PYTHON_VERSION := $(shell cat .python-version)
# The PyTorch build: `auto` selects the CPU build on a machine without a GPU; `cpu`, `cu132` and others force one;
# `pypi` uses the default index, whose Linux build includes CUDA.
TORCH_BACKEND ?= auto
UV ?= $(or $(shell command -v uv),$(CURDIR)/.uv/bin/uv)

export UV
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro test pytest lint wheel setup constraints FORCE

repro: setup
	dvc repro

test: lint pytest

# One test process for each core, so each process gets one thread.
pytest: setup
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false pytest --numprocesses auto --dist loadfile

lint: setup
	ruff check .
	ruff format --check .
	mypy
	lint-imports

wheel: setup
	bash .ci/wheel

# Pin every dependency at its latest release that resolves.
constraints: | $(UV)
	$(UV) pip compile --quiet --upgrade --all-extras --no-annotate --custom-compile-command 'make constraints' \
		--python-version $(PYTHON_VERSION) --output-file constraints.txt pyproject.toml

# Clear the skip-worktree bit that release 0.1.0 set, because it makes `git add dvc.lock` fail.
setup: .venv/installed
	@if test -e .git; then git update-index --no-skip-worktree dvc.lock; else dvc config --local core.no_scm true; fi

# Run from the root directory, where a version manager does not read .python-version.
$(CURDIR)/.uv/bin/uv:
	cd / && python3 -m venv --clear "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv

# Replace an environment that has another Python version, no working interpreter, or another installer's packages.
.venv/pyvenv.cfg: FORCE | $(UV)
	@grep -qs '^uv = ' $@ && .venv/bin/python --version 2>/dev/null | grep -q '^Python $(PYTHON_VERSION)\.' \
		|| { rm -rf .venv && $(UV) venv --quiet --python $(PYTHON_VERSION) .venv; }

INSTALL = $(UV) pip install --python .venv --constraints constraints.txt
# Fails within seconds if PyTorch's own index is unreachable.
PROBE_TORCH = UV_HTTP_RETRIES=0 UV_HTTP_TIMEOUT=10 $(INSTALL) --quiet --dry-run --no-deps --reinstall --refresh torch

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	@if test $(TORCH_BACKEND) != pypi && $(PROBE_TORCH) --torch-backend $(TORCH_BACKEND) 2>/dev/null; \
	then export UV_TORCH_BACKEND=$(TORCH_BACKEND); else echo "Using the PyTorch build from the default index."; fi; \
	$(INSTALL) --editable '.[dev,media,rationales,dask]'
	touch $@
