add_library(opsmith SHARED
  AotApi.cpp
  CacheApi.cpp
  GpuApi.cpp
  Handles.cpp
  KernelApi.cpp
  MeasureApi.cpp
  SpecApi.cpp
  TensorApi.cpp
  TuneApi.cpp)
target_link_options(opsmith PRIVATE LINKER:--wrap=__cxa_atexit)
add_library(opsmith::opsmith ALIAS opsmith)
target_include_directories(opsmith PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(opsmith PRIVATE opsmith_engine)

# The precompiled header is valid only for the flags it was built with.
target_precompile_headers(opsmith REUSE_FROM opsmith_dialect)
set_target_properties(opsmith PROPERTIES DEFINE_SYMBOL "")

# Threads keep buffers whose destructors lie here, so it is never unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/opsmith.map)
target_link_options(opsmith PRIVATE
  LINKER:--version-script=${exports},-z,nodelete
  $<$<NOT:$<CONFIG:Sanitize>>:LINKER:--no-undefined>)
set_target_properties(opsmith PROPERTIES LINK_DEPENDS ${exports})
