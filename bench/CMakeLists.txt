find_package(dnnl 3 CONFIG REQUIRED)

nanobind_add_module(onednn_driver NB_SUPPRESS_WARNINGS OneDnn.cpp)
target_link_libraries(onednn_driver PRIVATE DNNL::dnnl)
set_target_properties(onednn_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
