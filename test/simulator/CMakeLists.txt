opsmith_add_test(simulator
  SOURCES ChecksTest.cpp CountsTest.cpp InstructionsTest.cpp Simulation.cpp
  LIBRARIES opsmith_pipeline)
