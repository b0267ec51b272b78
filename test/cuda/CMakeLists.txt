# The test links it, so that the library finds it loaded under the driver's name.
add_library(mock_driver SHARED MockDriver.cpp)
target_include_directories(mock_driver PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(mock_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

opsmith_add_test(cuda
  SOURCES CudaTest.cpp DeclarationsTest.cpp MockGpu.cpp
  LIBRARIES opsmith mock_driver opsmith_compiler)

find_path(CUDA_HEADERS cuda.h PATHS /usr/local/cuda/include)
if(CUDA_HEADERS)
  target_include_directories(cuda-test SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

# The mock keeps its memory and its modules for good.
set_tests_properties(cuda PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
