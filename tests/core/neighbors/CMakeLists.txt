miniclust_add_test(neighbors SOURCES test_neighbors.cpp ../graph/test_components.cpp ../sparse_grid/test_landscape.cpp RANKS 2 3 7)
set_property(TEST neighbors_on_7_ranks APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-*SearchesBuckets*")
