"""How the plugin is matched with the tool that loads it."""

import shutil
import subprocess
from pathlib import Path

import pytest

PLUGIN = Path(__file__).parents[2] / "plugin"
HOST = """#include "HostVersion.h"
#include <cstdio>
int main(int count, char **) {
  if (count > 1) return puts("LLVM (http://llvm.org/):\\n  LLVM version 21.0.0git") < 0;
  gaus::requireHostVersion(21);
  fputs("21 is taken\\n", stderr);
  gaus::requireHostVersion(22);
}"""


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_another_version_is_refused_by_name(tmp_path):
    (tmp_path / "host.cpp").write_text(HOST)
    sources = ["host.cpp", PLUGIN / "HostVersion.cpp"]
    subprocess.run(["g++", "-std=c++17", "-I", PLUGIN, *sources], cwd=tmp_path, check=True)
    done = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True)
    assert done.returncode == 1
    assert (
        "21 is taken\nerror: GausPlugin.so was built for MLIR 22, but this tool has MLIR 21"
        in done.stderr
    )


def test_a_circt_that_was_built_apart_from_llvm_names_its_mlir(tmp_path):
    mlir, build = tmp_path / "llvm/build/lib/cmake/mlir", tmp_path / "build"
    for file in (mlir / "MLIRConfig.cmake", build / "bin/circt-opt"):
        file.parent.mkdir(parents=True)
        file.touch()
    (build / "CMakeCache.txt").write_text("MLIR_DIR:PATH=../llvm/build/lib/cmake/mlir\n")
    found = subprocess.check_output(
        ["sh", PLUGIN / "find-mlir.sh", build / "bin/circt-opt"], text=True
    )
    assert found.strip() == str(mlir.resolve())
