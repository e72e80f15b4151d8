target_sources(miniclust_base PRIVATE parameter.cpp)
target_sources(miniclust_core PRIVATE distinct.cpp sort.cpp views.cpp)
