find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
set(CMAKE_UNITY_BUILD OFF) # nanobind's own sources are compiled here too.
find_package(nanobind CONFIG REQUIRED)

# The module links the core but does not include Kokkos, so no device compiler reads nanobind's headers.
add_library(miniclust_core_archive INTERFACE)
target_link_libraries(miniclust_core_archive INTERFACE $<LINK_ONLY:miniclust_core>)

nanobind_add_module(miniclust_python NB_SUPPRESS_WARNINGS module.cpp parameters.cpp session.cpp)
target_link_libraries(miniclust_python PRIVATE miniclust::base miniclust_core_archive)
target_link_options(miniclust_python PRIVATE LINKER:--exclude-libs,ALL) # Other modules may hold another Kokkos.
miniclust_host_only(miniclust_python nanobind-static)
set_target_properties(miniclust_python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/miniclust)
if(SKBUILD)
  install(TARGETS miniclust_python DESTINATION miniclust)
endif()
