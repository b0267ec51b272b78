opsmith_add_test(api
  SOURCES CallTest.cpp RefusalTest.cpp SimulatorTest.cpp SpecTest.cpp
          ExitTest.cpp ShapesTest.cpp
  LIBRARIES opsmith -l:libgomp.so.1)

add_test(NAME api-header-is-c
         COMMAND ${CMAKE_C_COMPILER} -std=c99 -pedantic-errors -fsyntax-only
                 -x c-header ${PROJECT_SOURCE_DIR}/include/opsmith/opsmith.h)

add_test(NAME api-exports-only-c
         COMMAND ${CMAKE_NM} --dynamic --defined-only --format=just-symbols
                 $<TARGET_FILE:opsmith>)
set_tests_properties(api-exports-only-c PROPERTIES
                     PASS_REGULAR_EXPRESSION "^(opsmith_[a-z_]+\n)+$")
