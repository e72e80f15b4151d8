target_sources(miniclust_core PRIVATE contacts.cpp group_graph.cpp group_sums.cpp hierarchy.cpp neighbor_density.cpp noise.cpp
                                      split.cpp tree.cpp)
