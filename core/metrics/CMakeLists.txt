target_sources(miniclust_core PRIVATE agreement.cpp catalogue.cpp)
