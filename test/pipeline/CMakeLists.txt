opsmith_add_test(pipeline SOURCES FatalErrorTest.cpp VerifierTest.cpp
                 LIBRARIES opsmith_compiler)
# An exception that passes through LLVM frees nothing there.
set_tests_properties(pipeline PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
