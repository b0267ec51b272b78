add_library(opsmith_reference STATIC
  Activation.cpp Array.cpp Bounds.cpp Check.cpp Convolution.cpp Inception.cpp
  Moves.cpp Random.cpp Window.cpp Work.cpp)
target_link_libraries(opsmith_reference PUBLIC opsmith_spec)
