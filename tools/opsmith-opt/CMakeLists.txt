add_executable(opsmith-opt Main.cpp)
target_link_libraries(opsmith-opt PRIVATE opsmith_compiler)
