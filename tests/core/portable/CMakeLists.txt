miniclust_add_test(portable SOURCES test_simd.cpp test_sort.cpp)
