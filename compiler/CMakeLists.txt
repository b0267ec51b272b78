add_subdirectory(schedule)

# The pipeline, from the dialect to machine code.
add_library(opsmith_pipeline STATIC
  Context.cpp Explain.cpp GpuCode.cpp Load.cpp Pipeline.cpp Target.cpp)
target_sources(opsmith_pipeline PRIVATE ScheduleText.cpp Tool.cpp)
target_link_libraries(opsmith_pipeline PUBLIC opsmith_schedule opsmith_runtime
                                              opsmith_x86)
target_precompile_headers(opsmith_pipeline REUSE_FROM opsmith_dialect)

add_subdirectory(frontend)

add_subdirectory(tune)

add_subdirectory(api)
add_subdirectory(aot)
