miniclust_add_test(arrays SOURCES test_arrays.cpp test_parameters.cpp RANKS 3)
