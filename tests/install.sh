#!/bin/sh
# Installs the last commit from a wheel and from git, and runs each copy outside the checkout.
# Usage: install.sh PYTHON, whose environment lends its packages so that none is fetched again.
set -eu
python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$checkout" source
"$python" -m pip wheel --quiet --no-deps --wheel-dir wheels ./source
rm -rf source
cat > kernel.mlir <<'MLIR'
func.func @scan(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 1 to 64 {
    %0 = affine.load %A[%i - 1] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    affine.store %1, %A[%i] : memref<64xi32>
  }
  return
}
MLIR
cat > linalg.mlir <<'MLIR'
func.func @fill(%A: memref<8xi32>, %k: i32) {
  linalg.fill ins(%k : i32) outs(%A : memref<8xi32>)
  return
}
MLIR
cat > twice.c <<'C'
#include <stdint.h>
int32_t twice(int32_t x) { return 2 * x; }
C
touch model.pt2

# The packages of a base installation, without those of the extras.
mkdir base
ln -s "$packages"/* base
rm -f base/torch_mlir* base/clang base/libclang* base/distributed*

# Python runs no .pth files in a folder added this way, so the checkout stays out of reach.
lend() {
    echo "$1" > "$(echo env/lib/python*/site-packages)/dependencies.pth"
}

for origin in "$scratch"/wheels/*.whl "git+file://$checkout"; do
    "$python" -m venv --clear --without-pip env
    "$python" -m pip --python env/bin/python install --quiet --no-deps "$origin"
    lend "$scratch/base"
    env/bin/python -c 'import gaus_pass, sys; assert gaus_pass.__file__.startswith(sys.prefix)'
    env/bin/gaus-opt kernel.mlir --gaus-schedule --gaus-verify | grep -q 'gaus.ii = 5'
    env/bin/gaus-opt kernel.mlir --gaus-compile='library=ecp5 cycle-time=12' | grep -q '^module scan'
    if command -v iverilog >/dev/null; then env/bin/gaus-sim kernel.mlir; fi
    env/bin/gaus-opt twice.c 2>&1 | grep -qF "pip install 'gaus-pass[c]'"
    env/bin/gaus-opt linalg.mlir 2>&1 | grep -qF "pip install 'gaus-pass[torch]'"
    env/bin/gaus-opt model.pt2 2>&1 | grep -qF "pip install 'gaus-pass[torch]'"
    lend "$packages"
    env/bin/gaus-opt twice.c --gaus-compile | grep -q '^module twice'
    env/bin/gaus-opt linalg.mlir --gaus-compile | grep -q '^module fill'
    echo "built a loop without the extras, and C and linalg with them, from $origin"
done
