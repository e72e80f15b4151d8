miniclust_add_test(portable SOURCES test_buffer_pool.cpp test_simd.cpp test_sort.cpp)
