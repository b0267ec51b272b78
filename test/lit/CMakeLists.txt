configure_file(lit.site.cfg.in lit.site.cfg @ONLY)
add_test(NAME lit
         COMMAND ${OPSMITH_LLVM_ROOT}/bin/lit --succinct --verbose
                 --show-unsupported ${CMAKE_CURRENT_BINARY_DIR})
