# Needs an API server, so test_kube_client.py runs it and ctest does not.
add_executable(kube_live_test live_test.cc)
target_link_libraries(kube_live_test PRIVATE knacos_kube GTest::gmock_main)
target_compile_options(kube_live_test PRIVATE -O0)
