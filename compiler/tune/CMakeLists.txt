add_library(opsmith_tune STATIC Neighbours.cpp Records.cpp Search.cpp)
target_link_libraries(opsmith_tune PUBLIC
  opsmith_frontend opsmith_pipeline opsmith_runtime)
target_precompile_headers(opsmith_tune REUSE_FROM opsmith_dialect)
