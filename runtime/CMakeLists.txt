find_package(Threads REQUIRED)

# The linker drops an object that nothing refers to, and its constructors with
# it. So each hook lies in the file whose functions depend on it.
add_library(opsmith_runtime STATIC
  cache/DiskCache.cpp
  cache/KernelCache.cpp
  cache/PrivateFolder.cpp
  cache/TieredKernel.cpp
  gpu/GpuQueue.cpp
  gpu/cuda/Device.cpp
  gpu/cuda/Driver.cpp
  gpu/cuda/Queue.cpp
  gpu/simulator/Block.cpp
  gpu/simulator/Counts.cpp
  gpu/simulator/Fiber.cpp
  gpu/simulator/GlobalMemory.cpp
  gpu/simulator/Hooks.cpp
  gpu/simulator/Instructions.cpp
  gpu/simulator/Queue.cpp
  gpu/simulator/SharedMemory.cpp
  gpu/simulator/TensorCore.cpp
  launch/Launch.cpp
  launch/Threads.cpp
  process/Background.cpp
  process/BuildId.cpp
  process/Environment.cpp
  process/Exit.cpp
  process/ForkGuard.cpp
  process/Log.cpp
  process/Memory.cpp
  process/OpenMp.cpp
  process/ThreadBuffers.cpp)
set_property(SOURCE process/BuildId.cpp PROPERTY
             COMPILE_DEFINITIONS OPSMITH_VERSION="${PROJECT_VERSION}")
target_link_options(opsmith_runtime INTERFACE LINKER:--build-id)
target_include_directories(opsmith_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opsmith_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# The simulator checks every access of every thread, which is too slow
# unoptimised.
opsmith_sources_in(simulator opsmith_runtime gpu/simulator)
set_source_files_properties(${simulator} PROPERTIES COMPILE_OPTIONS -O2)
