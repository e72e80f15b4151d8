miniclust_add_test(numerics SOURCES test_eigenpairs.cpp test_sums.cpp RANKS 2 3 7)
