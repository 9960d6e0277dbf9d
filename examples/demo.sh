#!/bin/sh
# Schedules one loop twice, and compares their registers. Then builds a kernel, and simulates it.
set -eu
kernel="$(dirname "$0")/gravity.mlir"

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
gemm="$(dirname "$0")/gemm.mlir"
gaus-opt "$gemm" --gaus-schedule | sed -n 's/.*func.func.*gaus.cycles = \([0-9]*\).*/As written, it takes \1 cycles./p'
echo "--gaus-compile gives $(gaus-opt "$gemm" --gaus-compile | wc -l) lines of Verilog."
if command -v iverilog >/dev/null || command -v verilator >/dev/null; then
    gaus-sim "$gemm"
else
    echo "With Icarus Verilog or Verilator installed, gaus-sim would run it."
fi
