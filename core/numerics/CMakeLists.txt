target_sources(miniclust_base PRIVATE ritz.cpp)
target_sources(miniclust_core PRIVATE order_free_sum.cpp row_spans.cpp scaling.cpp)
