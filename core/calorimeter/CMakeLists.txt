target_sources(miniclust_base PRIVATE hits.cpp params.cpp units.cpp)
target_sources(miniclust_core PRIVATE calibration.cpp events.cpp face_index.cpp hit_shares.cpp pairing.cpp
                                      peak_selection.cpp peaks.cpp progress.cpp reconstruction.cpp scoring.cpp
                                      sharing.cpp shower_shapes.cpp toy_showers.cpp tracks.cpp)
