# Apart from the command, so that a fuzzer can link it.
add_library(opsmith_command_files STATIC Files.cpp Npy.cpp Tensor.cpp)
target_include_directories(opsmith_command_files PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opsmith_command_files PUBLIC opsmith)

add_executable(opsmith-command
  Bench.cpp Cache.cpp Compile.cpp Inspect.cpp Main.cpp Roofline.cpp Run.cpp
  Specs.cpp Trial.cpp Tune.cpp)
add_executable(opsmith::command ALIAS opsmith-command)
set_target_properties(opsmith-command PROPERTIES OUTPUT_NAME opsmith)
target_link_libraries(opsmith-command PRIVATE opsmith_command_files)
