target_sources(miniclust_core PRIVATE distinct.cpp select.cpp sort.cpp views.cpp)
