find_package(Threads REQUIRED)

add_library(opsmith_runtime STATIC
  Environment.cpp KernelCache.cpp Launch.cpp Memory.cpp Threads.cpp)
target_include_directories(opsmith_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opsmith_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
