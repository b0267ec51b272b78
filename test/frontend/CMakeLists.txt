opsmith_add_test(frontend
  SOURCES BuildTest.cpp CasesTest.cpp CheckTest.cpp ReaderTest.cpp
          ReferenceTest.cpp Support.cpp
  LIBRARIES opsmith_compiler opsmith_reference)
target_compile_definitions(frontend-test PRIVATE
  OPSMITH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests are compiled far more often than they are slow.
target_compile_options(frontend-test PRIVATE -O0)
