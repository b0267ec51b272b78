add_library(opsmith_codegen STATIC
  cpu/CarryAddresses.cpp
  cpu/FuseSteps.cpp
  cpu/Indexed.cpp
  cpu/InterleaveSteps.cpp
  cpu/LocalCopy.cpp
  cpu/Plane.cpp
  cpu/Prefetch.cpp
  cpu/SplitBorders.cpp
  cpu/SplitStreams.cpp
  cpu/SpreadPrefetches.cpp
  cpu/Stage.cpp
  cpu/Tile.cpp
  cpu/VerifyLowIr.cpp
  cpu/toomcook/Chain.cpp
  cpu/toomcook/DirectSum.cpp
  cpu/toomcook/FilterProfile.cpp
  cpu/toomcook/Guard.cpp
  cpu/toomcook/GuardBlock.cpp
  cpu/toomcook/GuardFilterGradient.cpp
  cpu/toomcook/Matrices.cpp
  cpu/toomcook/Points.cpp
  cpu/toomcook/Products.cpp
  cpu/toomcook/Statistics.cpp
  cpu/toomcook/Transformer.cpp
  cpu/toomcook/Windows.cpp
  cpu/vector/Shuffle.cpp
  cpu/vector/SumTerms.cpp
  cpu/vector/SumTile.cpp
  cpu/vector/TileAccess.cpp
  cpu/vector/TileElements.cpp
  cpu/vector/Vectorize.cpp
  emit/llvm/MachineCode.cpp
  emit/llvm/ToLlvm.cpp
  emit/llvm/Tool.cpp
  emit/ptx/BindToHost.cpp
  emit/ptx/GpuCode.cpp
  emit/x86/Allocate.cpp
  emit/x86/Builder.cpp
  emit/x86/Emit.cpp
  emit/x86/EncodeVectors.cpp
  emit/x86/Encoder.cpp
  emit/x86/Fold.cpp
  emit/x86/Instruction.cpp
  emit/x86/Liveness.cpp
  emit/x86/Object.cpp
  emit/x86/Placement.cpp
  emit/x86/Scalars.cpp
  emit/x86/Selector.cpp
  emit/x86/Shuffles.cpp
  emit/x86/Vectors.cpp
  form/Activations.cpp
  form/Combiners.cpp
  form/Conversions.cpp
  form/Form.cpp
  form/FormIr.cpp
  form/FormSchedule.cpp
  form/HalfFloats.cpp
  form/Simplify.cpp
  form/SumLoops.cpp
  form/Tasks.cpp
  form/Workspace.cpp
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
  gpu/ThreadTile.cpp
  graph/LowerToForms.cpp
  graph/OpForms.cpp
  passes/AlignPhases.cpp
  passes/EntryPoints.cpp
  passes/Legalize.cpp
  passes/Masks.cpp
  passes/SplitSums.cpp)
target_link_libraries(opsmith_codegen PUBLIC opsmith_dialect)
target_precompile_headers(opsmith_codegen REUSE_FROM opsmith_dialect)
opsmith_tablegen(opsmith_codegen graph/Passes.td graph/Passes.h.inc -gen-pass-decls -name Graph)
opsmith_tablegen(opsmith_codegen passes/Passes.td passes/Passes.h.inc -gen-pass-decls -name Shared)
opsmith_tablegen(opsmith_codegen cpu/Passes.td cpu/Passes.h.inc -gen-pass-decls -name Cpu)
opsmith_tablegen(opsmith_codegen gpu/Passes.td gpu/Passes.h.inc -gen-pass-decls -name Gpu)

# From selected instructions on, the quick tier needs nothing of MLIR.
opsmith_sources_in(machine opsmith_codegen emit/x86)
list(FILTER machine EXCLUDE REGEX "/(Emit|Scalars|Selector|Vectors)\\.cpp")
set_source_files_properties(${machine} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
