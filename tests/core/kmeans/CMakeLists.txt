miniclust_add_test(kmeans SOURCES test_kmeans_plus_plus.cpp RANKS 2 3 7)
