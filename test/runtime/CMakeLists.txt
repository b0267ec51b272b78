opsmith_add_test(runtime
  SOURCES KernelCacheTest.cpp LaunchTest.cpp MemoryTest.cpp ThreadsTest.cpp
          DiskCacheTest.cpp TieredKernelTest.cpp
  LIBRARIES opsmith_runtime)
# More threads than most CI machines have, and a count that divides nothing.
set_tests_properties(runtime PROPERTIES ENVIRONMENT OMP_NUM_THREADS=3)
