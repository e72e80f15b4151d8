target_sources(miniclust_base PRIVATE communicator.cpp ritz.cpp transfer.cpp)
target_sources(
  miniclust_core
  PRIVATE distinct.cpp halo.cpp kmeans_plus_plus.cpp kmeans_plus_plus_pool.cpp messages.cpp order_free_sum.cpp
          partition.cpp router.cpp row_spans.cpp scaling.cpp select.cpp sort.cpp stage.cpp)
