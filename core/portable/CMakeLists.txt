target_sources(miniclust_base PRIVATE parameter.cpp)
target_sources(miniclust_core PRIVATE buffer_pool.cpp device.cpp distinct.cpp sort.cpp views.cpp)
