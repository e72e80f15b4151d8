target_sources(miniclust_base PRIVATE column_fit.cpp ritz.cpp rounding.cpp)
target_sources(miniclust_core PRIVATE conditioning.cpp order_free_sum.cpp partial_sums.cpp repeated_rows.cpp scaling.cpp strays.cpp weights.cpp)
