# Not built by default: `cmake --build build --target benchmarks`.
add_custom_target(benchmarks)

foreach(host IN LISTS TUTTI_HOSTS)
  foreach(program communicators late_rank line_exchange messages start_and_stop)
    add_executable(${program}_${host} EXCLUDE_FROM_ALL ${program}.cpp)
    target_link_libraries(${program}_${host} PRIVATE tutti::${host})
    add_dependencies(benchmarks ${program}_${host})
  endforeach()
endforeach()

add_executable(block_order EXCLUDE_FROM_ALL block_order.cpp)
target_link_libraries(block_order PRIVATE tutti_topology tutti_kernels)
add_dependencies(benchmarks block_order)
