opsmith_add_test(numerics
  SOURCES CasesTest.cpp GuardedTensor.cpp PropertiesTest.cpp RandomSpec.cpp
          RandomTest.cpp SpecialValuesTest.cpp Trial.cpp
  LIBRARIES opsmith opsmith_reference -l:libgomp.so.1)
target_compile_definitions(numerics-test PRIVATE
  OPSMITH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
