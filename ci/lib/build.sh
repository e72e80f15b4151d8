# shellcheck shell=bash
# Sets up the machine and builds the project. Source it from the top of the checkout.

# shellcheck source=ci/lib/packages.sh
source ci/lib/packages.sh
# shellcheck source=ci/lib/kokkos.sh
source ci/lib/kokkos.sh
# shellcheck source=ci/lib/python.sh
source ci/lib/python.sh

export CCACHE_DIR=${CCACHE_DIR:-$MINICLUST_CACHE/ccache}
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
# ccache needs these to cache what uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime

provide_dependencies() {
  local packages=(g++ cmake ninja-build ccache pkg-config python3 libyaml-cpp-dev libgtest-dev libgmock-dev
    libcli11-dev libfmt-dev nlohmann-json3-dev)
  local mpich=(libmpich-dev mpich libhdf5-mpich-dev)
  if ! has_own_kokkos; then
    install_packages "${packages[@]}" "${mpich[@]}"
    provide_debian_kokkos
  elif ((EUID == 0)) || sudo -n true 2>/dev/null; then
    # The user's own MPI and HDF5 go with their Kokkos. Without root, CMake names what is missing.
    if ! has mpicc; then packages+=("${mpich[@]}"); elif ! has h5cc && ! has h5pcc; then packages+=(libhdf5-dev); fi
    install_packages "${packages[@]}"
  fi
}

# Prints the CMake arguments for this machine, one a line. EXTRA_CXX_FLAGS is added to the compiler's flags.
toolchain_arguments() {
  local flags=${EXTRA_CXX_FLAGS:-} arguments=()
  if ! has_own_kokkos; then
    arguments+=("-DCMAKE_PREFIX_PATH=$KOKKOS_PREFIX/usr" -DMPI_EXECUTABLE_SUFFIX=.mpich
      "-DHDF5_C_COMPILER_EXECUTABLE=$(command -v h5pcc.mpich)")
    flags+=" $(native_simd_flags)"
  fi
  if has ccache; then arguments+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  printf '%s\n' "${arguments[@]}" "-DCMAKE_CXX_FLAGS=$flags"
}

# configure FOLDER [CMAKE_ARGUMENT...]. Later arguments win.
configure() {
  local folder=$1 arguments
  shift
  mapfile -t arguments < <(toolchain_arguments)
  if has ninja; then arguments+=(-G Ninja); fi
  if [[ -x $PYTHON_ENV/bin/python ]]; then arguments+=("-DMINICLUST_PYTHON=$PYTHON_ENV/bin/python"); fi
  cmake -S . -B "$folder" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DMINICLUST_BUILD_TESTS=ON \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "-DCPACK_PRE_BUILD_SCRIPTS=$PWD/ci/lib/bundle.cmake" \
    "${arguments[@]}" "$@"
}

# Prints JOBS: by default all cores, but no more than one for each 2 GB of memory.
count_jobs() {
  local memory_jobs
  memory_jobs=$(awk '/MemTotal/ { print int($2 / 2000000) + 1 }' /proc/meminfo)
  echo "${JOBS:-$((memory_jobs < $(nproc) ? memory_jobs : $(nproc)))}"
}

# build FOLDER [TARGET...]
build() { cmake --build "$1" -j "$(count_jobs)" -- "${@:2}"; }

# Makes pip build the package as configure and build would, in the folder build-pip of its sources.
export_pip_toolchain() {
  SKBUILD_CMAKE_ARGS=$(toolchain_arguments | paste -sd ';')
  CMAKE_BUILD_PARALLEL_LEVEL=$(count_jobs)
  export SKBUILD_CMAKE_ARGS CMAKE_BUILD_PARALLEL_LEVEL SKBUILD_BUILD_DIR=build-pip
}
