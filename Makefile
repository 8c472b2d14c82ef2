PYTHON ?= python3
BIN = .venv/bin
WHEEL_PYTHON = $(BIN)/python
KERNEL_TESTS = $(wildcard tests/test_kernels.py tests/test_*_rules.py)
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=undefined
SANITIZED = $(CURDIR)/build/sanitized
OLDEST = build/oldest
FUZZ_SECONDS = 300
# These install or compile against the package in .venv.
INSTALLING_TESTS = $(patsubst %,tests/test_%.py,docs embedding example_plugins examples)
SANITIZED_TESTS = $(KERNEL_TESTS) tests/test_fuzz.py::test_model_files $(patsubst %,tests/test_%.py,\
	analysis estimator_checks gas lattice model_files networks quantization quantizers som \
	streaming supervised)
OLDEST_TESTS = $(filter-out $(INSTALLING_TESTS),$(wildcard tests/test_*.py))

.PHONY: demo test test-instruction-sets test-sanitized test-oldest test-wheel fuzz lint benchmark clean

demo: .venv/built
	$(BIN)/python examples/demo.py demo.html

test: .venv/built
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# Every instruction set below the best, which `make test` covers.
test-instruction-sets: .venv/built
	set -e; sets=$$($(BIN)/python -c "from neurocomp._ext import cpu; print(*cpu.instruction_sets()[:-1])"); \
	for simd in $$sets; do echo "$$simd"; NEUROCOMP_SIMD=$$simd $(BIN)/pytest $(KERNEL_TESTS); done

# Builds one instruction set, the best or NEUROCOMP_SIMD's, apart from the usual build. Needs GCC.
test-sanitized: .venv/built
	NEUROCOMP_BUILD_SET=$$($(BIN)/python -c "import neurocomp; print(neurocomp.instruction_set())") \
	NEUROCOMP_BUILD_FLAGS="-O1 -g1 $(SANITIZERS)" LDFLAGS="$(SANITIZERS)" \
	$(BIN)/python setup.py --quiet build --build-base $(SANITIZED) --build-lib $(SANITIZED)/lib
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
	PYTHONPATH=$(SANITIZED)/lib $(BIN)/pytest --capture=sys $(or $(ARGS),$(SANITIZED_TESTS))

# Old releases use what their own, newer dependencies have deprecated.
test-oldest: .venv/built $(OLDEST)/installed
	PYTHONPATH=$(CURDIR)/src $(OLDEST)/bin/pytest -W ignore::DeprecationWarning $(or $(ARGS),$(OLDEST_TESTS))

fuzz: .venv/built
	NEUROCOMP_FUZZ_SECONDS=$(FUZZ_SECONDS) $(BIN)/pytest tests/test_fuzz.py $(ARGS)

test-wheel: .venv/installed
	rm -rf dist
	$(BIN)/python -m build >build.log 2>&1 || { cat build.log; exit 1; }
	rm build.log
	wheels/try dist/*.whl $(WHEEL_PYTHON)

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
	@if [ ! -e $@ ] || [ -n "$$(find $(filter-out $<,$^) -newer $@)" ]; then \
	$(BIN)/python setup.py --quiet build_ext --inplace; fi
	touch $@

# Every dependency, and every extra but PyTorch, at exactly its floor.
$(OLDEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install --quiet pytest onnxruntime openpyxl $$($(OLDEST)/bin/python -c "import tomllib; \
	project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
	extras = [project['optional-dependencies'][name] for name in ('files', 'onnx', 'dask')]; \
	print(*sum(extras, project['dependencies']))" | sed 's/>=/==/g')
	touch $@

# Somoclu builds only beside NumPy, and leaves out its core if it finds nvcc on PATH.
.venv/alternatives: .venv/installed benchmarks/requirements.txt
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	PATH=/usr/bin:/bin $(BIN)/pip install --quiet --no-build-isolation somoclu
	touch $@
