# Apart from the tests, since only it needs MLIR's precompiled header.
add_library(opsmith_test_schedules STATIC Schedules.cpp)
target_link_libraries(opsmith_test_schedules PUBLIC opsmith_tune)
target_precompile_headers(opsmith_test_schedules REUSE_FROM opsmith_dialect)

opsmith_add_test(numerics
  SOURCES CasesTest.cpp GpuTest.cpp GuardedTensor.cpp PropertiesTest.cpp
          RandomSpec.cpp RandomTest.cpp SchedulesTest.cpp SpecialValuesTest.cpp
          ToomCookTest.cpp Trial.cpp Trials.cpp
  LIBRARIES opsmith opsmith_reference opsmith_test_schedules -l:libgomp.so.1)
target_compile_definitions(numerics-test PRIVATE
  OPSMITH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_sources(numerics-test PRIVATE shipped/Program.cpp shipped/ShippedTest.cpp)

# The test compiles it for each architecture. This tells clang-tidy how.
add_library(opsmith_test_harness OBJECT EXCLUDE_FROM_ALL shipped/Harness.c)
target_include_directories(opsmith_test_harness PRIVATE ${PROJECT_SOURCE_DIR})
