target_sources(miniclust_core PRIVATE binned_neighbors.cpp hat_sums.cpp)
