target_sources(miniclust_base PRIVATE params.cpp summaries.cpp)
target_sources(miniclust_core PRIVATE assign.cpp center_update.cpp collapse.cpp dfcm.cpp dfcm_batches.cpp dfcm_stream.cpp fcm.cpp
                                      point_blocks.cpp scales.cpp)

# Without this, a tenth of the kernels' instructions guard their roots against subnormal numbers, which cannot
# matter there. It changes only device code.
if(Kokkos_CXX_COMPILER_ID STREQUAL "NVIDIA")
  set_source_files_properties(center_update.cpp scales.cpp TARGET_DIRECTORY miniclust_core
                              PROPERTIES COMPILE_OPTIONS --use_fast_math)
endif()
