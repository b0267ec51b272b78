# These need the build type Sanitize. In it, the code that reads input guides them.
set(coverage
    "$<$<CONFIG:Sanitize>:-fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp>")
target_compile_options(opsmith_spec PRIVATE ${coverage})
opsmith_sources_in(importers opsmith_compiler import)
list(TRANSFORM importers PREPEND compiler/)
set(readers runtime/cache/DiskCache.cpp compiler/ScheduleText.cpp
            engine/tune/Records.cpp tools/opsmith/Npy.cpp ${importers})
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/)
set_property(SOURCE ${readers}
  TARGET_DIRECTORY opsmith_runtime opsmith_compiler opsmith_engine opsmith_command_files
  APPEND PROPERTY COMPILE_OPTIONS ${coverage})

add_library(opsmith_fuzzer OBJECT Fuzzer.cpp)
target_include_directories(opsmith_fuzzer PUBLIC ${PROJECT_SOURCE_DIR})
target_link_options(opsmith_fuzzer INTERFACE -fsanitize=fuzzer)

function(opsmith_add_fuzzer name source)
  add_executable(${name}-fuzzer ${source})
  target_link_libraries(${name}-fuzzer PRIVATE opsmith_fuzzer ${ARGN})
  add_dependencies(fuzzers ${name}-fuzzer)
endfunction()

add_custom_target(fuzzers)
opsmith_add_fuzzer(spec SpecFuzzer.cpp opsmith_compiler)
opsmith_add_fuzzer(npy NpyFuzzer.cpp opsmith_command_files)
opsmith_add_fuzzer(cache CacheFuzzer.cpp opsmith_engine)
target_compile_definitions(spec-fuzzer PRIVATE
  OPSMITH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
