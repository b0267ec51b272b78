# The build type Sanitize: AddressSanitizer, UBSan and libstdc++'s own checks.
# It is unoptimised, since compiling takes far longer than the tests do.
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  # Generated code lacks the signatures that UBSan looks for before a function.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=function)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -O0)
  add_compile_definitions(NDEBUG _GLIBCXX_ASSERTIONS)

  set(settings ${PROJECT_SOURCE_DIR}/test/SanitizerSettings.cpp)
  set(isProgram $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  add_link_options(${sanitizers} $<${isProgram}:${settings}>)
endif()
