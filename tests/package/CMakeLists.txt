# Installs this build, and builds and runs the outside example against the installed package.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(example ${CMAKE_CURRENT_BINARY_DIR}/example)
set(same_toolchain)
foreach(variable CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS MPI_CXX_COMPILER Kokkos_DIR
                 KokkosKernels_DIR)
  list(APPEND same_toolchain "-D${variable}=${${variable}}")
endforeach()

add_test(NAME package_clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${prefix})
add_test(NAME package_install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME package_example
         COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${PROJECT_SOURCE_DIR}/examples/library ${example}
                 --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix} ${same_toolchain}
                 --test-command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 ${MPIEXEC_PREFLAGS}
                                ${example}/cluster_a_view)
add_test(NAME package_example_without_mpi COMMAND ${example}/cluster_an_array)
separate_arguments(python UNIX_COMMAND "${MINICLUST_PYTHON}")
add_test(NAME package_headers
         COMMAND ${python} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_headers.py)
set_tests_properties(package_clean PROPERTIES FIXTURES_SETUP clean_prefix)
set_tests_properties(package_install PROPERTIES FIXTURES_REQUIRED clean_prefix FIXTURES_SETUP installed)
set_tests_properties(package_headers PROPERTIES FIXTURES_REQUIRED installed
                     ENVIRONMENT MINICLUST_HEADERS=${prefix}/${CMAKE_INSTALL_INCLUDEDIR}/miniclust)
set_tests_properties(package_example PROPERTIES FIXTURES_REQUIRED installed FIXTURES_SETUP examples TIMEOUT 900
                     ENVIRONMENT "OMP_PROC_BIND=false;OMP_NUM_THREADS=1")
set_tests_properties(package_example_without_mpi PROPERTIES FIXTURES_REQUIRED examples
                     ENVIRONMENT OMP_WAIT_POLICY=passive)

# Building check_headers compiles each installed header alone.
add_library(check_headers OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(check_headers PRIVATE miniclust::core)
target_compile_options(check_headers PRIVATE -O0)
foreach(header IN LISTS MINICLUST_PUBLIC_HEADERS)
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include \"${header}\"\n")
  target_sources(check_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
endforeach()
