# Builds GausPlugin.so against the MLIR that the host (circt-opt, mlir-opt) was built with:
#   cmake -S . -B build/plugin -DMLIR_DIR=<prefix>/lib/cmake/mlir && cmake --build build/plugin
cmake_minimum_required(VERSION 3.20)
project(GausPlugin LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Debian and Ubuntu keep each version of LLVM where CMake does not look.
file(GLOB versioned_prefixes /usr/lib/llvm-*)
list(SORT versioned_prefixes COMPARE NATURAL ORDER DESCENDING)
find_package(MLIR REQUIRED CONFIG PATHS ${versioned_prefixes})
message(STATUS "Building for MLIR ${LLVM_PACKAGE_VERSION} in ${MLIR_DIR}")

if(GAUS_HOST)
  execute_process(COMMAND "${GAUS_HOST}" --version OUTPUT_VARIABLE answer)
  if(answer MATCHES "LLVM version ([0-9]+)" AND NOT CMAKE_MATCH_1 EQUAL LLVM_VERSION_MAJOR)
    message(FATAL_ERROR "${GAUS_HOST} has MLIR ${CMAKE_MATCH_1}, but ${MLIR_DIR} is for "
                        "${LLVM_VERSION_MAJOR}; set MLIR_DIR to that of the tool")
  endif()
endif()

find_program(GAUS_OPT gaus-opt HINTS "${PROJECT_SOURCE_DIR}/.venv/bin"
             DOC "The gaus-opt that the plugin starts if there is none on PATH")

# It links nothing: the host provides MLIR, and a second copy would register everything twice.
add_library(GausPlugin MODULE plugin/GausPlugin.cpp plugin/HostVersion.cpp
            plugin/PortablePrinter.cpp plugin/Receiver.cpp plugin/Worker.cpp)
set_target_properties(GausPlugin PROPERTIES PREFIX "" CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON)
target_include_directories(GausPlugin SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_options(GausPlugin PRIVATE -fno-rtti -fno-exceptions -Wall -Wextra)
if(GAUS_OPT)
  set_property(SOURCE plugin/Worker.cpp PROPERTY COMPILE_DEFINITIONS GAUS_OPT_FALLBACK="${GAUS_OPT}")
endif()
if(APPLE)
  target_link_options(GausPlugin PRIVATE -undefined dynamic_lookup)
endif()
