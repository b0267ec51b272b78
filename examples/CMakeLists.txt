add_executable(example-jit jit.cpp)
target_link_libraries(example-jit PRIVATE opsmith::opsmith)
# The oldest standard that the wrapper supports.
set_target_properties(example-jit PROPERTIES CXX_STANDARD 17)

add_test(NAME example-jit COMMAND example-jit)
set_tests_properties(example-jit PROPERTIES ENVIRONMENT OPSMITH_CACHE_DIR=
                     PASS_REGULAR_EXPRESSION "^0 2 4 6 8 7 6 5 4 \n$")
