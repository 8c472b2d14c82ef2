PYTHON ?= python3
BIN = .venv/bin
KERNEL_TESTS = $(wildcard tests/test_kernels.py tests/test_*_rules.py)

.PHONY: demo test test-instruction-sets test-wheel lint benchmark clean

demo: .venv/built
	$(BIN)/python examples/demo.py demo.html

test: .venv/built
	$(BIN)/pytest

# Every instruction set below the best, which `make test` covers.
test-instruction-sets: .venv/built
	set -e; sets=$$($(BIN)/python -c "from neurocomp._ext import cpu; print(*cpu.instruction_sets()[:-1])"); \
	for simd in $$sets; do echo "$$simd"; NEUROCOMP_SIMD=$$simd $(BIN)/pytest $(KERNEL_TESTS); done

test-wheel: .venv/installed
	rm -rf dist
	$(BIN)/python -m build >build.log 2>&1 || { cat build.log; exit 1; }
	rm build.log
	wheels/try dist/*.whl $(BIN)/python

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint src/neurocomp/_ext/*.pyx src/neurocomp/_ext/*.pxi
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/built .venv/alternatives
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf build dist .venv src/*.egg-info src/neurocomp/_ext/*.so

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/built

.venv/built: .venv/installed setup.py $(wildcard $(addprefix src/neurocomp/*/*.,h pxi pyx))
	if [ -n "$(filter-out $<,$?)" ]; then $(BIN)/python setup.py --quiet build_ext --inplace; fi
	touch $@

# Somoclu builds only beside NumPy, and leaves out its core if it finds nvcc on PATH.
.venv/alternatives: .venv/installed benchmarks/requirements.txt
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	PATH=/usr/bin:/bin $(BIN)/pip install --quiet --no-build-isolation somoclu
	touch $@
