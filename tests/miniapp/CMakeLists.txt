miniclust_add_test(deck SOURCES test_deck.cpp LIBRARIES miniclust_host)
miniclust_add_test(launch SOURCES test_launch.cpp RANKS 3 LIBRARIES miniclust_host)

# The executable with test methods in place of the real ones.
add_executable(miniclust_probe probe_methods.cpp)
target_link_libraries(miniclust_probe PRIVATE miniclust_main miniclust_commands miniclust::core)
target_compile_options(miniclust_probe PRIVATE -O1)
set_target_properties(miniclust_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(library allocation_tool faulty_file_system)
  add_library(${library} MODULE ${library}.cpp)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(miniclust_probe ${library})
endforeach()

# These run the commands as a user does, on files that they write with h5py.
separate_arguments(python UNIX_COMMAND "${MINICLUST_PYTHON}")
string(JOIN " " launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG})
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  string(REPLACE test_ miniapp_ name ${name})
  add_test(NAME ${name} COMMAND ${python} -B -m pytest -q -rs -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800
                       ENVIRONMENT "MINICLUST_BUILD=${PROJECT_BINARY_DIR};MINICLUST_MPIEXEC=${launcher}")
endforeach()

# The Python package's estimators, under the interpreter that its module is built for.
if(MINICLUST_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python_package
           COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set(environment MINICLUST_BUILD=${PROJECT_BINARY_DIR} MINICLUST_MPIEXEC=${launcher} OMP_WAIT_POLICY=passive)
  set_tests_properties(python_package PROPERTIES TIMEOUT 1800 ENVIRONMENT "${environment}")
endif()
