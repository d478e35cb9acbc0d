# Cross-compiles with Debian's g++-aarch64-linux-gnu, and runs the tests under qemu-user with the hwloc from
# scripts/install-hosts.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu
    -E LD_LIBRARY_PATH=${CMAKE_CURRENT_LIST_DIR}/../build-hosts/aarch64/usr/lib/aarch64-linux-gnu)
