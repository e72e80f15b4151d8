# ruff: noqa: F403, F405
# mypy: disable-error-code="name-defined, call-arg"
from spack.package import *


class Miniclust(CMakePackage, CudaPackage, ROCmPackage):
    """Performance-portable clustering mini-app: sparse grid, fuzzy c-means and power iteration."""

    # Built from a checkout: spack dev-build miniclust@0.2.0
    manual_download = True
    url = "file://miniclust-0.2.0.tar.gz"

    license("BSD-3-Clause")
    version("0.2.0")

    variant("openmp", default=True, description="Thread the CPU kernels with OpenMP")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json@3.11:", type="build")
    depends_on("fmt@9:")
    depends_on("yaml-cpp@0.7:")
    depends_on("mpi")
    depends_on("hdf5@1.10.5: +mpi")
    depends_on("kokkos@4.6: cxxstd=20")
    depends_on("kokkos-kernels@4.6:")
    depends_on("kokkos+openmp", when="+openmp")
    depends_on("kokkos+wrapper", when="+cuda %gcc")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos+cuda cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
    for target in ROCmPackage.amdgpu_targets:
        depends_on(f"kokkos+rocm amdgpu_target={target}", when=f"+rocm amdgpu_target={target}")
    depends_on("python@3.10:", type=("build", "run"))
    for module in ("h5py", "matplotlib", "numpy", "pandas@2:", "pyyaml", "scipy", "tables"):
        depends_on(f"py-{module}", type="run")
    for module in ("awkward@2:", "pyarrow", "uproot@5:"):  # For Parquet and ROOT files.
        depends_on(f"py-{module}", type="run")

    conflicts("+cuda", when="+rocm")
    conflicts("cuda_arch=none", when="+cuda", msg="give cuda_arch, such as 90")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define("MINICLUST_BUILD_TESTS", False),
            self.define("MINICLUST_PYTHON", self.spec["python"].command.path),
        ]
        if self.spec.satisfies("^kokkos+wrapper"):
            arguments.append(self.define("CMAKE_CXX_COMPILER", self["kokkos"].kokkos_cxx))
        if self.spec.satisfies("+rocm"):
            arguments.append(self.define("CMAKE_CXX_COMPILER", self.spec["hip"].hipcc))
        return arguments
