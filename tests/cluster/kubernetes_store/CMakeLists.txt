# Needs an API server, so test_kubernetes_store.py runs it and ctest does not.
add_executable(kubernetes_store_live_test live_test.cc)
target_link_libraries(kubernetes_store_live_test
  PRIVATE knacos_store_kubernetes knacos_store_contract GTest::gmock_main)
target_compile_options(kubernetes_store_live_test PRIVATE -O0)
