add_library(opsmith_compiler STATIC
  Context.cpp
  Explain.cpp
  Load.cpp
  Pipeline.cpp
  ScheduleText.cpp
  Target.cpp
  import/Activation.cpp
  import/Build.cpp
  import/BuildConvolution.cpp
  import/BuildInception.cpp
  import/BuildMoves.cpp
  import/KernelBuilder.cpp
  schedule/LoopNest.cpp
  schedule/SchedulePass.cpp
  schedule/cpu/BlockCost.cpp
  schedule/cpu/Check.cpp
  schedule/cpu/Machine.cpp
  schedule/cpu/Memory.cpp
  schedule/cpu/MoveSearch.cpp
  schedule/cpu/RegisterTiles.cpp
  schedule/cpu/SumSearch.cpp
  schedule/cpu/TileCost.cpp
  schedule/cpu/ToomCookCost.cpp
  schedule/cpu/ToomCookSearch.cpp
  schedule/gpu/Common.cpp
  schedule/gpu/Check.cpp
  schedule/gpu/Moves.cpp
  schedule/gpu/Products.cpp
  schedule/gpu/Sums.cpp)
target_link_libraries(opsmith_compiler PUBLIC
  opsmith_codegen opsmith_runtime opsmith_spec)
target_precompile_headers(opsmith_compiler REUSE_FROM opsmith_dialect)
