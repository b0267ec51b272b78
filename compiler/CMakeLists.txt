# The pipeline, from the dialect to machine code.
add_subdirectory(frontend)

add_subdirectory(api)
