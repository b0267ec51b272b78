add_library(opsmith_schedule STATIC
  Check.cpp
  MoveSearch.cpp
  Problem.cpp
  RegisterTiles.cpp
  SchedulePass.cpp
  SumCost.cpp
  SumSearch.cpp
  ToomCookSearch.cpp)
target_link_libraries(opsmith_schedule PUBLIC opsmith_codegen)
target_precompile_headers(opsmith_schedule REUSE_FROM opsmith_dialect)
