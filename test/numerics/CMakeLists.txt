# Apart from the tests, since only these need MLIR's precompiled header.
add_library(opsmith_test_schedules STATIC EmulatedPairs.cpp Schedules.cpp)
target_link_libraries(opsmith_test_schedules PUBLIC opsmith_engine)
target_precompile_headers(opsmith_test_schedules REUSE_FROM opsmith_dialect)

add_library(opsmith_test_trials STATIC
  GuardedTensor.cpp RandomSpec.cpp Trial.cpp Trials.cpp)
target_link_libraries(opsmith_test_trials PUBLIC
  opsmith opsmith_reference opsmith_compiler GTest::gtest)
target_compile_definitions(opsmith_test_trials INTERFACE
  OPSMITH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(opsmith_test_trials PRIVATE -O0)

opsmith_add_test(numerics
  SOURCES CasesTest.cpp GpuTest.cpp GpuTermsTest.cpp Layers.cpp LongSumsTest.cpp
          OwnTermsTest.cpp PairsTest.cpp PropertiesTest.cpp RandomTest.cpp
          SchedulesTest.cpp SpecialValuesTest.cpp ToomCookTest.cpp
  LIBRARIES opsmith_test_trials opsmith_test_schedules -l:libgomp.so.1)
target_sources(numerics-test PRIVATE shipped/Program.cpp shipped/ShippedTest.cpp)

# The test compiles it for each architecture. This tells clang-tidy how.
add_library(opsmith_test_harness OBJECT EXCLUDE_FROM_ALL shipped/Harness.c)
target_include_directories(opsmith_test_harness PRIVATE ${PROJECT_SOURCE_DIR})
