# The pipeline, from the dialect to machine code.
