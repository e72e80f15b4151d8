find_package(GTest REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

add_library(miniclust_test_support support/main.cpp support/reference_data.cpp)
target_link_libraries(miniclust_test_support PUBLIC miniclust::core GTest::gtest GTest::gmock PRIVATE HDF5::HDF5)
target_compile_options(miniclust_test_support PRIVATE -O1)
target_precompile_headers(miniclust_test_support PRIVATE <Kokkos_Core.hpp> <gmock/gmock.h>)

# CTest sees a program pass even if it skips some cases. Those are added to a file, which is summed up at the end.
set(skip_list ${PROJECT_BINARY_DIR}/tests/skipped.txt)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_DEFINITIONS MINICLUST_SKIP_LIST="${skip_list}")
configure_file(support/CTestCustom.cmake.in ${PROJECT_BINARY_DIR}/CTestCustom.cmake @ONLY)

# miniclust_add_test(NAME SOURCES file... [RANKS count...] [LIBRARIES target...])
# Builds one GoogleTest program, and runs it alone and under mpiexec on each of RANKS.
function(miniclust_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;RANKS;LIBRARIES")
  add_executable(test_${name} ${ARG_SOURCES})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE miniclust_test_support ${ARG_LIBRARIES})
  target_compile_options(test_${name} PRIVATE -O1)
  target_precompile_headers(test_${name} REUSE_FROM miniclust_test_support)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "OMP_PROC_BIND=false;OMP_WAIT_POLICY=passive" TIMEOUT 900)
  foreach(ranks IN LISTS ARG_RANKS)
    add_test(NAME ${name}_on_${ranks}_ranks
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}_on_${ranks}_ranks PROPERTIES ENVIRONMENT "OMP_PROC_BIND=false;OMP_NUM_THREADS=1" TIMEOUT 900
                         PROCESSORS ${ranks})
  endforeach()
endfunction()

add_subdirectory(core/portable)
add_subdirectory(core/parallel)
add_subdirectory(core/numerics)
add_subdirectory(core/kmeans)
add_subdirectory(core/datasets)
add_subdirectory(core/metrics)
add_subdirectory(core/neighbors)
add_subdirectory(core/sparse_grid)
add_subdirectory(core/fuzzy)
add_subdirectory(core/calorimeter)
add_subdirectory(core/pic)
add_subdirectory(core/arrays)
add_subdirectory(miniapp)
add_subdirectory(core/sparse_grid/streaming)
add_subdirectory(perf)
add_subdirectory(package)

# The kernels that use scratch memory, with as many kB of it on a multiprocessor as a T4, a V100 and an A100 have.
if(Kokkos_ENABLE_CUDA)
  foreach(name fuzzy streaming sparse_grid neighbors calorimeter)
    foreach(kilobytes 64 96 164)
      add_test(NAME ${name}_with_${kilobytes}_kb_of_scratch COMMAND test_${name})
      set_tests_properties(${name}_with_${kilobytes}_kb_of_scratch
                           PROPERTIES ENVIRONMENT MINICLUST_TEST_SCRATCH_KB=${kilobytes} TIMEOUT 900)
    endforeach()
  endforeach()
endif()
