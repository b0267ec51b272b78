target_sources(opsmith_codegen PRIVATE BindToHost.cpp)
