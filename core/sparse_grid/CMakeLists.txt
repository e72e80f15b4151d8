target_sources(miniclust_base PRIVATE bin_groups.cpp grid.cpp merge_tree.cpp panels.cpp params.cpp refine.cpp)
target_sources(miniclust_core PRIVATE axes.cpp checkpoint.cpp clustering.cpp contraction.cpp estimate.cpp
                                      evaluate.cpp heaviest_edges.cpp kernels.cpp landscape.cpp lazy_graph.cpp
                                      line_matrices.cpp mass_matrix.cpp predict.cpp problem.cpp rhs.cpp
                                      solve.cpp tune.cpp unit_cube.cpp)
add_subdirectory(streaming)
