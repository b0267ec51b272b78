opsmith_add_test(simulator
  SOURCES ChecksTest.cpp CountsTest.cpp InstructionsTest.cpp SabotageTest.cpp
          Simulation.cpp
  LIBRARIES opsmith_compiler)
