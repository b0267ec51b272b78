# Apart from the tests, since only it needs MLIR's precompiled header.
add_library(opsmith_test_tiers STATIC Tiers.cpp)
target_link_libraries(opsmith_test_tiers PUBLIC opsmith_compiler)
target_precompile_headers(opsmith_test_tiers REUSE_FROM opsmith_dialect)

opsmith_add_test(x86 SOURCES LowIrTest.cpp
                     LIBRARIES opsmith_test_tiers)
