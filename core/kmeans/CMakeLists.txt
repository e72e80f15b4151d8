target_sources(miniclust_core PRIVATE kmeans_plus_plus.cpp lloyd.cpp)
