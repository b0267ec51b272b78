find_package(Threads REQUIRED)

add_library(opsmith_runtime STATIC
  Environment.cpp KernelCache.cpp Launch.cpp Memory.cpp Threads.cpp)
target_sources(opsmith_runtime PRIVATE
  BuildId.cpp DiskCache.cpp ForkGuard.cpp Log.cpp PrivateFolder.cpp)
target_sources(opsmith_runtime PRIVATE Background.cpp TieredKernel.cpp)
target_link_options(opsmith_runtime INTERFACE LINKER:--build-id)
target_include_directories(opsmith_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opsmith_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

set(simulator Block.cpp Counts.cpp Fiber.cpp GlobalMemory.cpp Hooks.cpp
              Instructions.cpp Queue.cpp SharedMemory.cpp TensorCore.cpp)
list(TRANSFORM simulator PREPEND simulator/)
target_sources(opsmith_runtime PRIVATE
  GpuQueue.cpp cuda/Device.cpp cuda/Driver.cpp cuda/Queue.cpp ${simulator})
# It checks every access of every thread, which is too slow unoptimised.
set_source_files_properties(${simulator} PROPERTIES COMPILE_OPTIONS -O2)
