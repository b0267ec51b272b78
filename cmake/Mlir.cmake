# MLIR's own CMake targets pull in the shared LLVM, which is slow to load and
# clashes with other copies in the process. So the archives are linked by path.
set(OPSMITH_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "Installed LLVM and MLIR 22")

file(GLOB archives ${OPSMITH_LLVM_ROOT}/lib/libMLIR*.a
                   ${OPSMITH_LLVM_ROOT}/lib/libLLVM*.a)
if(NOT archives MATCHES libMLIRIR)
  message(FATAL_ERROR "No MLIR 22 in ${OPSMITH_LLVM_ROOT}. Run scripts/setup, "
                      "or set OPSMITH_LLVM_ROOT.")
endif()

# LLVM's containers, numbers and JSON, for the code that needs no compiler.
add_library(opsmith_llvm_support INTERFACE)
target_include_directories(opsmith_llvm_support SYSTEM INTERFACE
  ${OPSMITH_LLVM_ROOT}/include ${PROJECT_BINARY_DIR}/generated)
target_include_directories(opsmith_llvm_support INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(opsmith_llvm_support INTERFACE
  ${OPSMITH_LLVM_ROOT}/lib/libLLVMSupport.a
  ${OPSMITH_LLVM_ROOT}/lib/libLLVMDemangle.a z zstd)

add_library(opsmith_mlir INTERFACE)
target_link_libraries(opsmith_mlir INTERFACE ${archives} opsmith_llvm_support)

# opsmith_tablegen(<target> <file.td> <output> <flag>...) generates <output>,
# included by its folder and name, before <target> is compiled.
function(opsmith_tablegen target source output)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR
             BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
  set(path ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${OPSMITH_LLVM_ROOT}/bin/mlir-tblgen ${ARGN} --write-if-changed
            -I ${OPSMITH_LLVM_ROOT}/include -I ${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${path} -d ${path}.d
    DEPENDS ${source}
    DEPFILE ${path}.d)
  target_sources(${target} PRIVATE ${path})
endfunction()
