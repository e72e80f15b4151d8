target_sources(miniclust_core PRIVATE approximate.cpp buckets.cpp cell_search.cpp cells.cpp hilbert_order.cpp images.cpp lane_search.cpp
                                      nearest_labels.cpp neighbor_graph.cpp point_set.cpp rank_boxes.cpp remote_search.cpp
                                      search.cpp search_tree.cpp)
