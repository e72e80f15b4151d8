target_sources(miniclust_base PRIVATE ritz.cpp)
target_sources(miniclust_core PRIVATE order_free_sum.cpp partial_sums.cpp scaling.cpp)
