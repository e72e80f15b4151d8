target_sources(miniclust_core PRIVATE cluster.cpp)
