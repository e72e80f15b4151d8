target_sources(miniclust_core PRIVATE call.cpp cluster.cpp model.cpp neighbors.cpp stream.cpp)
