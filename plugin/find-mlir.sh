#!/bin/sh
# Prints the folder with the CMake files of the MLIR that the tool $1 was built with, if it is known.
prefix=$(dirname "$(dirname "$(realpath "$1")")")
# A CIRCT that was built apart from LLVM names that build in its cache.
cached=$(sed -n 's/^MLIR_DIR:[A-Z]*=//p' "$prefix/CMakeCache.txt" 2>/dev/null)
for folder in "$cached" "$prefix/lib/cmake/mlir" "$prefix/lib64/cmake/mlir"; do
  case $folder in /*) ;; *) folder=$prefix/$folder ;; esac
  if [ -f "$folder/MLIRConfig.cmake" ]; then
    realpath "$folder"
    break
  fi
done
