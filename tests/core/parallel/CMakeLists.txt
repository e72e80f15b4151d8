miniclust_add_test(parallel SOURCES test_exchange.cpp RANKS 2 3 7)
