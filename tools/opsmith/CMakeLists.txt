add_executable(opsmith-command
  Bench.cpp Files.cpp Inspect.cpp Main.cpp Npy.cpp Run.cpp Specs.cpp Tensor.cpp
  Trial.cpp)
target_sources(opsmith-command PRIVATE Cache.cpp Compile.cpp Roofline.cpp Tune.cpp)
add_executable(opsmith::command ALIAS opsmith-command)
set_target_properties(opsmith-command PROPERTIES OUTPUT_NAME opsmith)
target_include_directories(opsmith-command PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(opsmith-command PRIVATE opsmith)
