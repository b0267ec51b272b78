add_library(opsmith_dialect STATIC
  Dialect.cpp Extents.cpp FormOps.cpp Index.cpp Schedules.cpp TensorOps.cpp)
target_link_libraries(opsmith_dialect PUBLIC opsmith_mlir)

opsmith_tablegen(opsmith_dialect Ops.td Dialect.h.inc -gen-dialect-decls -dialect=ops)
opsmith_tablegen(opsmith_dialect Ops.td Dialect.cpp.inc -gen-dialect-defs -dialect=ops)
opsmith_tablegen(opsmith_dialect Enums.td Enums.h.inc -gen-enum-decls)
opsmith_tablegen(opsmith_dialect Enums.td Enums.cpp.inc -gen-enum-defs)
opsmith_tablegen(opsmith_dialect Ops.td Attrs.h.inc -gen-attrdef-decls -attrdefs-dialect=ops)
opsmith_tablegen(opsmith_dialect Ops.td Attrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=ops)
opsmith_tablegen(opsmith_dialect Ops.td Types.h.inc -gen-typedef-decls -typedefs-dialect=ops)
opsmith_tablegen(opsmith_dialect Ops.td Types.cpp.inc -gen-typedef-defs -typedefs-dialect=ops)
opsmith_tablegen(opsmith_dialect Ops.td Ops.h.inc -gen-op-decls)
opsmith_tablegen(opsmith_dialect Ops.td Ops.cpp.inc -gen-op-defs)

# Other targets share this header with REUSE_FROM opsmith_dialect.
target_precompile_headers(opsmith_dialect PRIVATE Precompiled.h)
