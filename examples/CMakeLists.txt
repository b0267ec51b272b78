# Part of opsmith's build, and also a project that uses an installed opsmith:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(opsmith-examples LANGUAGES C CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(opsmith 0.1 REQUIRED)
  enable_testing()
endif()

add_executable(example-jit jit.cpp)
target_link_libraries(example-jit PRIVATE opsmith::opsmith)
# The oldest standard that the wrapper supports.
set_target_properties(example-jit PROPERTIES CXX_STANDARD 17)

add_test(NAME example-jit COMMAND example-jit)
set_tests_properties(example-jit PROPERTIES ENVIRONMENT OPSMITH_CACHE_DIR=
                     PASS_REGULAR_EXPRESSION "^0 2 4 6 8 7 6 5 4 \n$")

set(spec ${CMAKE_CURRENT_SOURCE_DIR}/ahead_of_time.json)
add_custom_command(
  OUTPUT up.o up.h
  COMMAND opsmith::command compile ${spec} --target x86-64-v2 --emit obj -o up.o
  DEPENDS ${spec} opsmith::command)
add_executable(example-ahead-of-time ahead_of_time.c up.o up.h)
target_include_directories(example-ahead-of-time SYSTEM PRIVATE
                           ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME example-ahead-of-time COMMAND example-ahead-of-time)
set_tests_properties(example-ahead-of-time PROPERTIES
                     PASS_REGULAR_EXPRESSION "^1 5 9 7 5 \n$")
