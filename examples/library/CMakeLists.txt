# An outside project. Put miniclust's install prefix, and Kokkos's, on CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.22)
project(miniclust_examples LANGUAGES CXX)

find_package(miniclust 0.1 REQUIRED)

add_executable(cluster_a_view cluster_a_view.cpp)
target_link_libraries(cluster_a_view PRIVATE miniclust::core)

add_executable(cluster_an_array cluster_an_array.cpp)
target_link_libraries(cluster_an_array PRIVATE miniclust::core)
