opsmith_add_test(tune SOURCES SearchTest.cpp LIBRARIES opsmith_engine)
