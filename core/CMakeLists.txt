# miniclust::base is the part that needs no Kokkos: errors, MPI, the observer and the parameter structs.
add_library(miniclust_base)
add_library(miniclust::base ALIAS miniclust_base)
target_include_directories(miniclust_base PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(miniclust_base PUBLIC cxx_std_20)
target_link_libraries(miniclust_base PUBLIC MPI::MPI_CXX)

add_library(miniclust_core)
add_library(miniclust::core ALIAS miniclust_core)
target_link_libraries(miniclust_core PUBLIC miniclust::base Kokkos::kokkos PRIVATE Kokkos::kokkoskernels)
target_precompile_headers(miniclust_core PRIVATE <Kokkos_Core.hpp>)
# So that they link into a shared library, such as the Python module.
set_target_properties(miniclust_base miniclust_core PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_subdirectory(portable)
add_subdirectory(parallel)
add_subdirectory(numerics)
add_subdirectory(kmeans)
add_subdirectory(graph)
add_subdirectory(datasets)
add_subdirectory(metrics)
add_subdirectory(neighbors)
add_subdirectory(hierarchy)
add_subdirectory(density)
add_subdirectory(dbscan)
add_subdirectory(sparse_grid)
add_subdirectory(fuzzy)
add_subdirectory(calorimeter)
add_subdirectory(pic)
add_subdirectory(arrays)

# With CMAKE_UNITY_BUILD each folder is one translation unit, so its private names must differ. The hot kernels
# stay apart, which keeps their inlining the same in both kinds of build.
set(hot_sources fuzzy/center_update fuzzy/scales kmeans/lloyd neighbors/cell_search neighbors/lane_search neighbors/search pic/rbf_affinity pic/sparse_affinity
                sparse_grid/evaluate sparse_grid/rhs sparse_grid/streaming/binned_neighbors sparse_grid/streaming/hat_sums)
set_target_properties(miniclust_core PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources miniclust_core SOURCES)
foreach(source IN LISTS sources)
  if(source MATCHES "^.*/core/(([^/]+)/.*)\\.cpp$" AND NOT CMAKE_MATCH_1 IN_LIST hot_sources)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_2})
  endif()
endforeach()
