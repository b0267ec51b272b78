find_package(GTest REQUIRED)

# opsmith_add_test(<name> SOURCES <file>... LIBRARIES <target>...) builds the
# GoogleTest program <name>-test, which ctest knows as <name>.
function(opsmith_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}-test ${arg_SOURCES}
                 ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Environment.cpp)
  target_include_directories(${name}-test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}-test PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  # Optimising the tests' own code takes far longer than it saves.
  target_compile_options(${name}-test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}-test)
endfunction()

add_subdirectory(runtime)
add_subdirectory(api)
add_subdirectory(frontend)
add_subdirectory(numerics)
add_subdirectory(released)
add_subdirectory(x86)
add_subdirectory(simulator)
add_subdirectory(tune)
add_subdirectory(pipeline)
add_subdirectory(cuda)
add_subdirectory(lit)

add_subdirectory(threads EXCLUDE_FROM_ALL)
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
