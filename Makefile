PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

# The plugin is built for the MLIR of the tool that will load it.
HOST := $(realpath $(shell command -v circt-opt || command -v mlir-opt-22 || command -v mlir-opt))
MLIR_DIR ?= $(if $(HOST),$(shell sh plugin/find-mlir.sh "$(HOST)"))
PLUGIN_IF_POSSIBLE := $(if $(and $(MLIR_DIR),$(shell command -v cmake)),plugin)
PYTEST := "$(BIN)/pytest" -q -n auto --dist worksteal
LIT := "$(BIN)/lit" -sv --show-unsupported lit_tests
LIST_REQUIREMENTS := import tomllib; p = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
    print(*p["dependencies"], *p["optional-dependencies"]["dev"], sep="\n")

.PHONY: demo check test test-mlir test-install lint plugin

demo: $(VENV)/installed
	@sh examples/demo.sh

check: lint
	$(PYTEST) tests/model tests/analysis tests/library tests/compatibility tests/explain tests/mlir/ir \
		tests/mlir/library tests/dialect_adapters/ssp tests/dialect_adapters/software tests/test_*.py \
		tests/dialect_adapters/calyx/test_dependences.py tests/solver/discrete tests/rtl/test_binding.py \
		-k 'not notices'

test: lint $(PLUGIN_IF_POSSIBLE)
	$(PYTEST)
	$(LIT)

# Only what touches the bindings, to check another copy of them. None of it needs torch.
# The plugin runs the gaus-opt on PATH, so one that `make plugin` has built serves here too.
test-mlir: $(VENV)/installed
	$(PYTEST) tests/mlir tests/tools tests/dialect_adapters tests/explore tests/codegen/test_lowering.py \
		tests/sim/test_command.py benchmarks/tests/test_hardware.py \
		tests/robustness/test_names.py tests/robustness/test_limits.py tests/explain tests/report \
		-k 'not (random_kernels_give or random_nests_give or after_routing or tutorial)'
	$(LIT) --filter-out 'parity-|design/(budget|sweep)|explain/|robustness/'

test-install: $(VENV)/installed
	sh tests/install.sh "$(BIN)/python"

lint: $(VENV)/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-logo

plugin: $(VENV)/installed
	$(if $(HOST),$(if $(MLIR_DIR),,$(error cannot tell which MLIR $(HOST) was built with; set MLIR_DIR)))
	rm -f build/plugin/CMakeCache.txt
	cmake -S . -B build/plugin $(if $(MLIR_DIR),-DMLIR_DIR="$(MLIR_DIR)") \
		$(if $(filter file,$(origin MLIR_DIR)),-DGAUS_HOST="$(HOST)") -DGAUS_OPT="$(BIN)/gaus-opt"
	cmake --build build/plugin

# WITHOUT_TORCH=1 saves a download of gigabytes. Only a GPU and scheduler=gaus-paper need torch.
$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
ifdef WITHOUT_TORCH
	"$(BIN)/pip" install --quiet --no-deps --editable .
	"$(BIN)/python" -c '$(LIST_REQUIREMENTS)' | grep -Ev '^(torch|triton)' > $(VENV)/requirements.txt
	"$(BIN)/pip" install --quiet --no-warn-conflicts --requirement $(VENV)/requirements.txt
else
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable '.[dev]'
endif
	touch $@
