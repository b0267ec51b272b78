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
            -MD -MF ${bitcode}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/Driver.cpp
            -o ${bitcode}
    DEPENDS Driver.cpp
    DEPFILE ${bitcode}.d
    COMMAND_EXPAND_LISTS)
  list(APPEND drivers ${bitcode})
endforeach()

add_library(opsmith_aot_embedded STATIC Embedded.cpp ${drivers})
target_include_directories(opsmith_aot_embedded PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(opsmith_aot_embedded PRIVATE
  --embed-dir=${CMAKE_CURRENT_BINARY_DIR} -Wno-c23-extensions)
set_source_files_properties(Embedded.cpp PROPERTIES OBJECT_DEPENDS "${drivers}")

target_sources(opsmith PRIVATE Api.cpp Interface.cpp Object.cpp)
target_link_libraries(opsmith PRIVATE opsmith_aot_embedded)
