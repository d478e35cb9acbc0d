# All that builds Tutti from source without root, for programs that need glibc 2.28 at most. The MPI is the site's.
#
#   conda env create --file packaging/environment.yml && conda activate tutti
#   module load openmpi      # or whatever puts the MPI's mpicc on the PATH
#   cmake --preset product -DTUTTI_EXAMPLES=OFF && cmake --build --preset product
name: tutti
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=12
  - gxx=12
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - ninja
  - pkg-config
  - python>=3.11
  - cli11>=2.1
  - fmt>=9.1
  - libhwloc>=2.9
  - libhwy>=1.0
  - nlohmann_json>=3.11
  # For the names and lines of call sites.
  - elfutils
