cmake_minimum_required(VERSION 3.22)
project(miniclust VERSION 0.2.0 LANGUAGES C CXX DESCRIPTION "Performance-portable clustering mini-app")

option(MINICLUST_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MINICLUST_BUILD_PYTHON "Build the Python package's module, which needs nanobind" OFF)
set(MINICLUST_BACKEND "" CACHE STRING "A back end that Kokkos must have: OPENMP, CUDA or HIP")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/public_headers.cmake)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C CXX)
find_package(Kokkos REQUIRED)
set(newest_tested_kokkos 5.2)
if(Kokkos_VERSION VERSION_LESS 4.6)
  message(FATAL_ERROR "miniclust needs Kokkos 4.6 or later, but ${Kokkos_DIR} has ${Kokkos_VERSION}")
elseif(Kokkos_VERSION VERSION_GREATER ${newest_tested_kokkos}.99)
  message(WARNING "miniclust is tested with Kokkos 4.6 to ${newest_tested_kokkos}, but ${Kokkos_DIR} has "
                  "${Kokkos_VERSION}. If the build or a test fails, put a tested one on CMAKE_PREFIX_PATH.")
endif()
if(MINICLUST_BACKEND AND NOT MINICLUST_BACKEND IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "MINICLUST_BACKEND is ${MINICLUST_BACKEND}, but ${Kokkos_DIR} has ${Kokkos_DEVICES}")
endif()
find_package(KokkosKernels REQUIRED)

# GCC 12 reports its own AVX-512 headers under -Wmaybe-uninitialized.
add_compile_options(-Wall -Wextra -fno-math-errno $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
include(cmake/floating_point.cmake)
# Position-independent code is then inlined like any other.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)

# Keeps targets that do not link Kokkos away from nvcc, also where its wrapper is the project's compiler.
function(miniclust_host_only)
  if(CMAKE_CXX_COMPILER MATCHES "nvcc_wrapper$")
    set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS --host-only)
  endif()
endfunction()

# Parsing Kokkos is a third of a CPU build's time. Device compilers have no precompiled headers.
if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
else()
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>) # For ccache.
endif()

if(CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>) # It takes included sources for headers.
endif()

add_subdirectory(core)
miniclust_host_only(miniclust_base)
add_subdirectory(python)
if(SKBUILD) # pip needs only the module.
  return()
endif()

if(NOT DEFINED HDF5_PREFER_PARALLEL)
  set(HDF5_PREFER_PARALLEL ON) # A serial HDF5 works too: the ranks then write in turn.
endif()
find_package(HDF5 REQUIRED COMPONENTS C)
add_subdirectory(miniapp)

set(CMAKE_UNITY_BUILD OFF) # The sources of benchmarks and tests repeat their private names.
add_subdirectory(perf)

if(MINICLUST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/install.cmake)
