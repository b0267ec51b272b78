add_library(opsmith_engine STATIC
  BoundKernel.cpp
  Caches.cpp
  Checks.cpp
  Comparison.cpp
  Floor.cpp
  GpuRunner.cpp
  GpuTensors.cpp
  HostTensors.cpp
  Layout.cpp
  OpenExtents.cpp
  Problem.cpp
  ShapePolicy.cpp
  StoredKernel.cpp
  TensorInfos.cpp
  Timing.cpp
  Tuner.cpp
  Variant.cpp
  Variants.cpp
  Workload.cpp
  aot/Embedded.cpp
  aot/Interface.cpp
  aot/Object.cpp
  aot/Ship.cpp
  tune/Neighbours.cpp
  tune/Records.cpp
  tune/Search.cpp)
target_include_directories(opsmith_engine PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(opsmith_engine PUBLIC opsmith_compiler opsmith_reference)
target_precompile_headers(opsmith_engine REUSE_FROM opsmith_dialect)

# The driver is bitcode, which each shipped object takes in. It gets none of the
# build's own flags, and must come from the clang of the LLVM that reads it.
foreach(architecture x86_64 aarch64)
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/${architecture}.bc)
  add_custom_command(
    OUTPUT ${bitcode}
    COMMAND ${OPSMITH_LLVM_ROOT}/bin/clang++ --target=${architecture}-linux-gnu
            $<$<STREQUAL:${architecture},aarch64>:-mno-outline-atomics>
            -std=c++20 -O2 -Wall -Wextra -fPIC -ffreestanding -nostdlibinc
            -fno-exceptions -fno-ident -emit-llvm -I ${PROJECT_SOURCE_DIR}
            -MD -MF ${bitcode}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/aot/Driver.cpp
            -o ${bitcode}
    DEPENDS aot/Driver.cpp
    DEPFILE ${bitcode}.d
    COMMAND_EXPAND_LISTS)
  list(APPEND drivers ${bitcode})
endforeach()

target_sources(opsmith_engine PRIVATE ${drivers})
set_source_files_properties(aot/Embedded.cpp PROPERTIES
  COMPILE_OPTIONS "--embed-dir=${CMAKE_CURRENT_BINARY_DIR};-Wno-c23-extensions"
  OBJECT_DEPENDS "${drivers}"
  SKIP_PRECOMPILE_HEADERS ON)
