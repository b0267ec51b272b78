# From selected instructions on, nothing needs MLIR or its precompiled header.
add_library(opsmith_x86_machine STATIC
  Allocate.cpp Builder.cpp EncodeVectors.cpp Encoder.cpp Fold.cpp Liveness.cpp
  Machine.cpp Object.cpp Placement.cpp Shuffles.cpp)
target_link_libraries(opsmith_x86_machine PUBLIC opsmith_mlir)

add_library(opsmith_x86 STATIC Emit.cpp Scalars.cpp Selector.cpp Vectors.cpp)
target_link_libraries(opsmith_x86 PUBLIC opsmith_dialect opsmith_x86_machine)
target_precompile_headers(opsmith_x86 REUSE_FROM opsmith_dialect)
