add_library(opsmith_codegen STATIC
  Activations.cpp
  CarryAddresses.cpp
  EntryPoints.cpp
  Extents.cpp
  Form.cpp
  FormIr.cpp
  FuseSteps.cpp
  HalfFloats.cpp
  Indexed.cpp
  InterleaveSteps.cpp
  Legalize.cpp
  LocalCopy.cpp
  LowerToForms.cpp
  MachineCode.cpp
  Masks.cpp
  OpForms.cpp
  Phases.cpp
  Prefetch.cpp
  Shuffle.cpp
  Simplify.cpp
  SplitBorders.cpp
  SplitStreams.cpp
  SplitSums.cpp
  SpreadPrefetches.cpp
  Stage.cpp
  SumLoops.cpp
  Tasks.cpp
  Tile.cpp
  TileAccess.cpp
  TileElements.cpp
  ToLlvm.cpp
  Vectorize.cpp
  VerifyLowIr.cpp
  Workspace.cpp
  toomcook/Chain.cpp
  toomcook/Matrices.cpp
  toomcook/Points.cpp
  toomcook/Products.cpp
  toomcook/Windows.cpp
  gpu/Alignment.cpp
  gpu/Bits.cpp
  gpu/Boxes.cpp
  gpu/Functions.cpp
  gpu/GlobalAccess.cpp
  gpu/Indexed.cpp
  gpu/Lowerings.cpp
  gpu/Moves.cpp
  gpu/NarrowIndices.cpp
  gpu/OperandTile.cpp
  gpu/Product.cpp
  gpu/SharedTile.cpp
  gpu/Sums.cpp
  gpu/TensorCore.cpp
  gpu/ThreadBlock.cpp
  gpu/ThreadTile.cpp)
target_link_libraries(opsmith_codegen PUBLIC opsmith_dialect)
target_precompile_headers(opsmith_codegen REUSE_FROM opsmith_dialect)
opsmith_tablegen(opsmith_codegen Passes.td Passes.h.inc -gen-pass-decls -name Ops)
opsmith_tablegen(opsmith_codegen gpu/Passes.td GpuPasses.h.inc -gen-pass-decls -name Gpu)

add_subdirectory(gpu/simulator)
add_subdirectory(x86)
