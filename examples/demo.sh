#!/bin/sh
# Schedules one loop twice, and compares the registers that the two schedules need.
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
