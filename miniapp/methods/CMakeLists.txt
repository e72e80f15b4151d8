target_sources(miniclust_methods PRIVATE sparse_grid.cpp sparse_grid_deck.cpp sparse_grid_model.cpp)
target_sources(miniclust_methods PRIVATE pic.cpp pic_memory.cpp)
target_sources(miniclust_methods PRIVATE calorimeter.cpp fuzzy.cpp)
target_sources(miniclust_host PRIVATE calorimeter_files.cpp calorimeter_keys.cpp)
