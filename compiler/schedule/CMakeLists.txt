add_library(opsmith_schedule STATIC
  BlockCost.cpp
  Check.cpp
  Memory.cpp
  MoveSearch.cpp
  Problem.cpp
  RegisterTiles.cpp
  SchedulePass.cpp
  SumSearch.cpp
  TileCost.cpp
  ToomCookCost.cpp
  ToomCookSearch.cpp
  Work.cpp
  gpu/Boxes.cpp
  gpu/Check.cpp
  gpu/Moves.cpp
  gpu/Products.cpp
  gpu/Sums.cpp)
target_link_libraries(opsmith_schedule PUBLIC opsmith_codegen)
target_precompile_headers(opsmith_schedule REUSE_FROM opsmith_dialect)
