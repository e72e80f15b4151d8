target_sources(miniclust_base PRIVATE params.cpp)
target_sources(miniclust_core PRIVATE generate.cpp workloads.cpp)
