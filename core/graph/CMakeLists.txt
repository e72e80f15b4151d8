target_sources(miniclust_core PRIVATE components.cpp labels.cpp)
