add_executable(miniclust-bench bench/ceilings.cpp bench/library.cpp bench/main.cpp bench/pic.cpp bench/streaming.cpp)
target_link_libraries(miniclust-bench PRIVATE miniclust::core)
add_executable(miniclust-rules bench/rules.cpp)
target_link_libraries(miniclust-rules PRIVATE miniclust::core)
add_executable(miniclust-empty bench/empty.cpp)
target_link_libraries(miniclust-empty PRIVATE Kokkos::kokkos MPI::MPI_CXX)

# A Kokkos Tools library. It needs no Kokkos to build.
add_library(miniclust_tool MODULE tool/tool.cpp)
set_target_properties(miniclust_tool PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

string(JOIN " " launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG})
configure_file(miniclust-perf.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/miniclust-perf USE_SOURCE_PERMISSIONS @ONLY)
