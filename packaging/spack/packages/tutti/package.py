"""Builds the checkout that holds this file: `spack repo add packaging/spack && spack install tutti`."""

from pathlib import Path

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Tutti(CMakePackage):
    """Faster collectives for unmodified MPI programs."""

    git = Path(__file__).resolve().parents[4].as_uri()

    version("main", branch="main")

    variant("check", default=False, description="Build `tutti check`, which analyses source")
    variant("simulate", default=False, description="Build `tutti simulate`")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("python@3.8:", type="build")
    depends_on("cmake@3.22:", type="build")
    for header_library in ("cli11", "fmt", "highway", "nlohmann-json"):
        depends_on(header_library, type="build")
    depends_on("elfutils")
    depends_on("hwloc@2:")
    depends_on("mpi")
    depends_on("llvm@14 +clang +llvm_dylib", when="+check")
    depends_on("simgrid@3.32", when="+simulate")
    depends_on("pkgconfig", type="build")

    def cmake_args(self) -> list[str]:
        # The build keeps the family to which this wrapper belongs.
        return [self.define(f"TUTTI_{family}_MPICC", self.spec["mpi"].mpicc) for family in ("openmpi", "mpich")]
