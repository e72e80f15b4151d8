find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # Before 0.8 the target had no namespace.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Decks, files and reports. This target does not link Kokkos, and the headers that the adapters
# include show none of its libraries, so no device compiler reads them.
add_library(miniclust_host STATIC
  deck/common_keys.cpp deck/deck.cpp deck/entries.cpp deck/key.cpp
  files/checksum.cpp files/column_names.cpp files/dataset.cpp files/hdf5.cpp files/input_file.cpp
  files/output_file.cpp files/output_path.cpp files/packing.cpp files/snapshot.cpp files/staged_file.cpp
  files/stored_file.cpp files/table.cpp files/table_part.cpp files/temporary_file.cpp files/xdmf.cpp
  run/checkpoints.cpp run/job.cpp run/launch.cpp run/log.cpp run/memory.cpp run/points.cpp run/precision.cpp
  run/provenance.cpp run/report.cpp run/sample.cpp ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
target_link_libraries(miniclust_host
  PUBLIC miniclust::base
  PRIVATE fmt::fmt HDF5::HDF5 nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
execute_process(COMMAND git describe --always --dirty WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(EXISTS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
endif()
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(Kokkos_ENABLE_CUDA AND CUDAToolkit_VERSION)
  string(APPEND compiler ", CUDA ${CUDAToolkit_VERSION}")
endif()
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(target_flags "$<JOIN:$<TARGET_PROPERTY:miniclust_core,COMPILE_OPTIONS>, >")
file(GENERATE OUTPUT flags.$<COMPILE_LANGUAGE>.inc
     CONTENT "R\"flags(${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${target_flags})flags\"\n"
     TARGET miniclust_core)
configure_file(version.cpp.in version.cpp @ONLY)

# The adapters between a job and core.
add_library(miniclust_methods STATIC device/data.cpp device/runtime.cpp methods/registry.cpp)
target_link_libraries(miniclust_methods PUBLIC miniclust_host PRIVATE miniclust::core)
target_precompile_headers(miniclust_methods REUSE_FROM miniclust_core)
set_target_properties(miniclust_methods PROPERTIES POSITION_INDEPENDENT_CODE ON) # As that header was compiled.
set_target_properties(miniclust_methods PROPERTIES UNITY_BUILD OFF) # Adapters name their hooks alike.
add_subdirectory(methods)

add_library(miniclust_commands STATIC
  commands/benchmark.cpp commands/benchmark_problems.cpp
  commands/command_line.cpp commands/commands.cpp commands/outputs.cpp commands/settings.cpp)
target_link_libraries(miniclust_commands PUBLIC miniclust_methods PRIVATE CLI11::CLI11 fmt::fmt)

add_library(miniclust_main OBJECT main.cpp)
target_link_libraries(miniclust_main PRIVATE miniclust_host)
add_executable(miniclust)
target_link_libraries(miniclust PRIVATE miniclust_main miniclust_commands)

# Cray MPICH reaches GPU memory through a library that only its own compiler wrappers link by themselves.
set(cray_gpu $ENV{CRAY_ACCEL_TARGET})
if((Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP) AND DEFINED ENV{PE_MPICH_GTL_LIBS_${cray_gpu}})
  separate_arguments(gtl UNIX_COMMAND "$ENV{PE_MPICH_GTL_DIR_${cray_gpu}} $ENV{PE_MPICH_GTL_LIBS_${cray_gpu}}")
  target_link_libraries(miniclust PRIVATE -Wl,--push-state,--no-as-needed ${gtl} -Wl,--pop-state)
endif()

miniclust_host_only(miniclust_host miniclust_commands miniclust_main)

# Only the reading of points is hot; the rest builds much sooner with less optimisation.
target_compile_options(miniclust_host PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(miniclust_methods PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(miniclust_commands PRIVATE $<$<CONFIG:Release>:-O0>)
target_compile_options(miniclust_main PRIVATE $<$<CONFIG:Release>:-O0>)
set_source_files_properties(files/checksum.cpp files/input_file.cpp files/table_part.cpp run/points.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

option(MINICLUST_BUILD_SIMULATION "Build miniclust-simulate if Geant4 is found" ON)
if(MINICLUST_BUILD_SIMULATION)
  find_package(Geant4 11 QUIET)
  if(Geant4_FOUND)
    add_subdirectory(geant4)
  endif()
endif()
