miniclust_add_test(parallel SOURCES test_exchange.cpp test_kmeans_plus_plus.cpp test_sums.cpp RANKS 2 3 7)
