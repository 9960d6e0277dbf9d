#!/bin/sh
# Schedules one loop twice, and compares their registers.
# Then builds and simulates a kernel, a C function and a PyTorch model.
set -eu
examples=$(dirname "$0")
kernel="$examples/gravity.mlir"

# summary LABEL IR: the attributes of the pipelined loop.
summary() {
    printf '%s\n' "$2" | sed -n "s/.*gaus.cost = \([0-9]*\).*gaus.ii = \([0-9]*\).*gaus.length = \([0-9]*\).*/$1 II \2, \3 cycles an iteration, \1 register bits/p"
}

asap=$(gaus-opt "$kernel" --gaus-schedule=scheduler=list)
relaxed=$(gaus-opt "$kernel" --gaus-schedule=scheduler=gaus --gaus-verify)

printf '%s\n\n' "$relaxed"
summary "As soon as possible:" "$asap"
summary "Gaussian relaxation:" "$relaxed"

printf '\nA matrix product, from three plain loops to Verilog:\n'
gemm="$examples/gemm.mlir"
gaus-opt "$gemm" --gaus-schedule | sed -n 's/.*func.func.*gaus.cycles = \([0-9]*\).*/As written, it takes \1 cycles./p'
echo "--gaus-compile gives $(gaus-opt "$gemm" --gaus-compile | wc -l) lines of Verilog."
if ! command -v iverilog >/dev/null && ! command -v verilator >/dev/null; then
    echo "With Icarus Verilog or Verilator installed, gaus-sim would run it, a C function and a model."
    exit
fi
gaus-sim "$gemm"

# has MODULE EXTRA: whether it is installed. If not, says how to get it.
has() {
    python -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$1'))" && return
    echo "This needs an extra: pip install 'gaus-pass[$2]'"
    return 1
}

printf '\nA C function, in hardware beside the C compiler:\n'
if ! command -v cc >/dev/null; then
    echo "This needs a C compiler."
elif has clang c; then
    gaus-sim "$examples/equalize.c"
fi

printf '\nA PyTorch model, in hardware beside PyTorch:\n'
if has torch_mlir torch; then
    python "$examples/classifier.py"
fi
