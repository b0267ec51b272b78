# A program of its own, since it needs a folder for records.
opsmith_add_test(released SOURCES ReleasedTest.cpp LIBRARIES opsmith_test_trials)
