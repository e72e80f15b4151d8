target_sources(miniclust_core PRIVATE kmeans_plus_plus.cpp kmeans_plus_plus_pool.cpp lloyd.cpp)
