# The op table holds each op's example, so that the two cannot drift apart.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/specs/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${examples})
foreach(example IN LISTS examples)
  cmake_path(GET example STEM name)
  file(READ ${example} text)
  string(APPEND entries "{\"${name}\", R\"json(${text})json\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/spec/Examples.inc
     CONTENT "@entries@" @ONLY)

add_library(opsmith_spec STATIC
  DType.cpp
  Json.cpp
  JsonParser.cpp
  Number.cpp
  OpDescription.cpp
  OpTable.cpp
  Signature.cpp
  Spec.cpp
  SpecReader.cpp
  SpecWriter.cpp
  Wording.cpp)
target_link_libraries(opsmith_spec PUBLIC opsmith_llvm_support)
