cmake_minimum_required(VERSION 3.25)

# Precompiled MLIR headers and the link line need clang and lld.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER clang-22)
  set(CMAKE_CXX_COMPILER clang++-22)
endif()
project(opsmith VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# libstdc++ 12's own stable_sort calls a function that it deprecates.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    -Wno-deprecated-declarations
                    -ffunction-sections -fdata-sections)
add_link_options(-fuse-ld=lld LINKER:--gc-sections)

include(cmake/Sanitize.cmake)
include(cmake/Mlir.cmake)
include(cmake/Sources.cmake)

# Each folder is one target, and may use only those before it.
add_subdirectory(spec)
add_subdirectory(reference)
add_subdirectory(runtime)
add_subdirectory(dialect)
add_subdirectory(codegen)
add_subdirectory(compiler)
add_subdirectory(engine)
add_subdirectory(api)
add_subdirectory(tools/opsmith)
add_subdirectory(tools/opsmith-opt)

include(cmake/Install.cmake)

option(OPSMITH_BUILD_TESTS "Build the tests and examples" ON)
if(OPSMITH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
  add_subdirectory(examples)
endif()

option(OPSMITH_BUILD_PYTHON "Lay out the Python package in <build>/python" OFF)
option(OPSMITH_BUILD_BENCH "Build the benchmarks' oneDNN driver" OFF)
if(OPSMITH_BUILD_PYTHON OR OPSMITH_BUILD_BENCH)
  include(cmake/Python.cmake)
endif()
if(OPSMITH_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(OPSMITH_BUILD_BENCH)
  add_subdirectory(bench)
endif()
