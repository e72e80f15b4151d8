target_sources(miniclust_base PRIVATE params.cpp)
target_sources(miniclust_core PRIVATE block.cpp classic.cpp clustering.cpp coarsen.cpp count.cpp dense_affinity.cpp
                                      dense_products.cpp edge_list.cpp embedding.cpp nearest_rows.cpp
                                      neighbor_affinity.cpp pieces.cpp rbf_affinity.cpp regularized_affinity.cpp
                                      sparse_affinity.cpp sparse_vector.cpp)
