# The target opsmith-python lays out an importable package in <build>/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/opsmith)
set(sources __init__.py __main__.py _core.pyi _libraries.py _specs.py py.typed)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/opsmith/)
set(folders _layers paddle torch)
list(TRANSFORM folders PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/opsmith/)

file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources folders CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

# A call's overhead counts, so this is not optimised for size.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  core/Allocate.cpp core/ArrayKernel.cpp core/Arrays.cpp core/Dispatcher.cpp
  core/Fingerprint.cpp core/Module.cpp core/Shutdown.cpp core/Slots.cpp
  core/Snapshot.cpp core/Tune.cpp)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(_core PRIVATE opsmith)
# See core/Shutdown.h.
target_link_options(_core PRIVATE LINKER:--wrap=__gxx_personality_v0)
# A RUNPATH would hide the interpreter's own folders. The system's libstdc++ would
# then be loaded in place of conda's newer one, which its PyTorch needs.
target_link_options(_core PRIVATE LINKER:--disable-new-dtags)
set_target_properties(_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

add_custom_command(
  OUTPUT ${package}/_ops.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_ops.py ${package}
  DEPENDS generate_ops.py _core opsmith)
add_custom_target(opsmith-python ALL DEPENDS ${package}/_ops.py opsmith-command)

# The wheel, which a plain `cmake --install` leaves out.
set(wheel COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${sources} ${package}/_ops.py DESTINATION opsmith ${wheel})
install(DIRECTORY ${folders} DESTINATION opsmith ${wheel}
  PATTERN __pycache__ EXCLUDE)
install(TARGETS _core DESTINATION opsmith ${wheel})
install(TARGETS opsmith DESTINATION opsmith/lib ${wheel})
install(TARGETS opsmith-command DESTINATION opsmith/bin ${wheel})
