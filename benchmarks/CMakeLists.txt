# Not built by default: `cmake --build build --target benchmarks`.
add_custom_target(benchmarks)

foreach(host IN LISTS TUTTI_HOSTS)
  add_executable(line_exchange_${host} EXCLUDE_FROM_ALL line_exchange.cpp)
  target_link_libraries(line_exchange_${host} PRIVATE tutti::${host})
  add_dependencies(benchmarks line_exchange_${host})
endforeach()

add_executable(block_order EXCLUDE_FROM_ALL block_order.cpp)
target_link_libraries(block_order PRIVATE tutti_topology tutti_kernels)
add_dependencies(benchmarks block_order)
