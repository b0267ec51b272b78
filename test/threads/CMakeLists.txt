# The runtime and the API again, under ThreadSanitizer, with the ordinary objects
# of the compiler behind them. Context.cpp and Target.cpp hand memory from thread
# to thread, which the sanitizer must see.
set(sources ${PROJECT_SOURCE_DIR}/compiler/Context.cpp
            ${PROJECT_SOURCE_DIR}/compiler/Target.cpp)
foreach(target opsmith opsmith_engine opsmith_runtime runtime-test)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(files ${target} SOURCES)
  foreach(file IN LISTS files)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${folder})
    list(APPEND sources ${file})
  endforeach()
endforeach()
# The simulator switches stacks behind the sanitizer's back.
list(FILTER sources EXCLUDE REGEX /simulator/)
# These hand no memory from thread to thread.
list(FILTER sources EXCLUDE REGEX "/engine/(aot|tune)/|\\.bc$")

add_library(opsmith_thread_tests OBJECT
  PlainThreads.cpp SixteenThreadsTest.cpp Suppressions.cpp)
target_compile_options(opsmith_thread_tests PUBLIC -fsanitize=thread -O0)
target_include_directories(opsmith_thread_tests PUBLIC
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

add_executable(threads-test ${sources})
target_compile_definitions(threads-test PRIVATE OPSMITH_VERSION="${PROJECT_VERSION}")
target_precompile_headers(threads-test PRIVATE
  ${PROJECT_SOURCE_DIR}/api/Handles.h <gtest/gtest.h>)
get_target_property(compiler opsmith LINK_LIBRARIES)
target_link_libraries(threads-test PRIVATE
  opsmith_thread_tests ${compiler} GTest::gtest_main)
target_link_options(threads-test PRIVATE -fsanitize=thread
  LINKER:--export-dynamic-symbol=GOMP_*,--export-dynamic-symbol=omp_*)
# Otherwise clang-tidy would check each of those files twice.
set_target_properties(threads-test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
