target_sources(miniclust_base PRIVATE communicator.cpp)
target_sources(miniclust_core PRIVATE halo.cpp messages.cpp partition.cpp router.cpp)
