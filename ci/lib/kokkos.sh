# shellcheck shell=bash
# Provides Kokkos (OpenMP) and Kokkos Kernels from Debian's binary packages. Debian 12's own Kokkos
# is too old, so newer packages are unpacked into a private prefix; none is installed in the system.

KOKKOS_PREFIX=$MINICLUST_CACHE/kokkos-v1
KOKKOS_PACKAGES=(libkokkos-dev/sid libtrilinos-kokkos-kernels-dev/experimental)
MULTIARCH=$(uname -m)-linux-gnu

# The newer packages need glibc 2.38. On an older host they bring their own C and C++ runtime.
needs_private_runtime() {
  dpkg --compare-versions "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)" lt 2.38
}

# private_apt TOOL ARGUMENT...: apt-get or apt-cache on sid and experimental, with its state in $APT_STATE.
private_apt() {
  "$1" -qq -o "Dir::Etc::SourceList=$APT_STATE/sources.list" -o "Dir::Etc::SourceParts=$APT_STATE/parts" \
    -o "Dir::State::Lists=$APT_STATE/lists" -o "Dir::Cache=$APT_STATE/cache" -o Dir::State::status=/dev/null \
    -o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

# Prints the versions of Kokkos and of Trilinos, which holds Kokkos Kernels, that Debian offers now.
offered_versions() {
  local mirror suite
  mirror=$(debian_mirror) || return
  mkdir -p "$APT_STATE"/{lists/partial,cache,parts}
  for suite in sid experimental; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$APT_STATE/sources.list"
  private_apt apt-get update -o Acquire::Languages=none --error-on=any >&2 || return
  private_apt apt-cache show "${KOKKOS_PACKAGES[@]}" | sed -n 's/^Version: //p' | xargs | grep ' '
}

download_kokkos() {
  local into=$1 runtime package
  runtime=$(private_apt apt-cache show libkokkos-dev/sid | grep -oP '^Depends:.*\Klibkokkos[0-9.]+')
  local packages=("${KOKKOS_PACKAGES[@]}" "$runtime/sid")
  if needs_private_runtime; then packages+=(libc6/sid libstdc++6/sid libgcc-s1/sid libgomp1/sid); fi
  (cd "$APT_STATE" && private_apt apt-get download "${packages[@]}")
  for package in "$APT_STATE"/*.deb; do dpkg -x "$package" "$into"; done
}

# Debian's package files hold absolute paths and name archives that it does not ship.
write_package_files() {
  local root=$1/usr lib=$1/usr/lib/$MULTIARCH version
  version=$(basename "$lib"/libkokkoscore.so.*.*.*)
  version=${version#libkokkoscore.so.}
  rm -rf "$lib/cmake"
  mkdir -p "$root"/lib/cmake/{Kokkos,KokkosKernels}
  cat >"$root/lib/cmake/Kokkos/KokkosConfig.cmake" <<EOF
include(CMakeFindDependencyMacro)
find_dependency(OpenMP COMPONENTS CXX)
set(Kokkos_DEVICES OPENMP)
set(Kokkos_ENABLE_OPENMP ON)
if(NOT TARGET Kokkos::kokkos)
  add_library(Kokkos::kokkos INTERFACE IMPORTED)
  target_include_directories(Kokkos::kokkos INTERFACE "$KOKKOS_PREFIX/usr/include/kokkos")
  target_link_libraries(Kokkos::kokkos INTERFACE OpenMP::OpenMP_CXX \${CMAKE_DL_LIBS}
    "-Wl,$KOKKOS_PREFIX/usr/lib/$MULTIARCH/libkokkoscontainers.so"
    "-Wl,$KOKKOS_PREFIX/usr/lib/$MULTIARCH/libkokkoscore.so")
  target_link_options(Kokkos::kokkos INTERFACE $(private_runtime_options))
endif()
EOF
  printf 'set(PACKAGE_VERSION %s)\nset(PACKAGE_VERSION_COMPATIBLE TRUE)\n' "$version" \
    >"$root/lib/cmake/Kokkos/KokkosConfigVersion.cmake"
  cat >"$root/lib/cmake/KokkosKernels/KokkosKernelsConfig.cmake" <<EOF
include(CMakeFindDependencyMacro)
find_dependency(Kokkos)
if(NOT TARGET Kokkos::kokkoskernels)
  add_library(Kokkos::kokkoskernels INTERFACE IMPORTED)
  target_include_directories(Kokkos::kokkoskernels INTERFACE "$KOKKOS_PREFIX/usr/include/trilinos")
  target_link_libraries(Kokkos::kokkoskernels INTERFACE Kokkos::kokkos)
endif()
EOF
}

private_runtime_options() {
  local lib=$KOKKOS_PREFIX/usr/lib/$MULTIARCH
  echo "LINKER:-rpath,$lib"
  if needs_private_runtime; then
    echo "LINKER:--allow-shlib-undefined LINKER:--disable-new-dtags"
    echo "LINKER:--dynamic-linker=$lib/$(basename "$(readlink -f /bin/sh | xargs ldd | grep -o '/[^ ]*ld-linux[^ ]*')")"
  fi
}

# Debian instantiates Kokkos Kernels for the Serial back end alone, so it is used as headers only.
make_kernels_header_only() {
  local include=$1/usr/include/trilinos
  sed -i -E '/#define (KOKKOSKERNELS_INST_|KOKKOSKERNELS_ENABLE_TPL_|KOKKOSKERNELS_TEST_ETI_ONLY|KOKKOSKERNELS_ENABLE_SUPERNODAL)/d' \
    "$include/KokkosKernels_config.h"
  find "$include" -path '*generated_specializations_hpp/*' -type f \
    -exec sed -i -E '/_ETI_SPEC_(AVAIL|DECL)\(/d' {} +
}

# Makes $KOKKOS_PREFIX, which appears whole or not at all. Once a day it looks for newer packages, and takes
# them if CMakeLists.txt has their Kokkos as tested.
provide_debian_kokkos() (
  stamp=$KOKKOS_PREFIX/versions
  [[ -z $(find "$stamp" -mtime -1 2>/dev/null) ]] || return 0
  if ! has apt-get; then
    echo "This is not Debian, so put your own Kokkos and Kokkos Kernels on CMAKE_PREFIX_PATH; see docs/install.md" >&2
    return 1
  fi
  install_packages debian-archive-keyring
  APT_STATE=$(mktemp -d "$MINICLUST_CACHE/staging.XXXXXX")
  trap 'rm -rf "$APT_STATE"' EXIT
  if ! offered=$(offered_versions); then
    echo "Cannot find Kokkos and Kokkos Kernels in Debian's archive; a copy in $KOKKOS_PREFIX is used if there is one" >&2
    [[ -d $KOKKOS_PREFIX ]]
    return
  fi
  tested=$(grep -oP 'set\(newest_tested_kokkos \K[0-9.]+' CMakeLists.txt)
  if [[ -d $KOKKOS_PREFIX ]] && dpkg --compare-versions "${offered% *}" gt "$tested.99"; then
    echo "Debian now has Kokkos ${offered% *}, but miniclust is tested up to $tested; keeping $KOKKOS_PREFIX" >&2
  elif [[ $offered != "$(cat "$stamp" 2>/dev/null)" ]]; then
    echo "Unpacking Debian's Kokkos ${offered% *} and Kokkos Kernels into $KOKKOS_PREFIX"
    download_kokkos "$APT_STATE/new"
    make_kernels_header_only "$APT_STATE/new"
    write_package_files "$APT_STATE/new"
    echo "$offered" >"$APT_STATE/new/versions"
    find "$APT_STATE/new" -type f -exec touch {} + # Packages keep old dates, which would hide them from a build.
    if [[ -d $KOKKOS_PREFIX ]]; then mv "$KOKKOS_PREFIX" "$APT_STATE/old"; fi
    mv -T "$APT_STATE/new" "$KOKKOS_PREFIX"
  fi
  touch "$stamp"
)

has_own_kokkos() {
  local prefix prefixes
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}:${Kokkos_ROOT:-}"
  for prefix in "${prefixes[@]}"; do
    [[ -n $(find "$prefix" -maxdepth 5 -name KokkosConfig.cmake -print -quit 2>/dev/null) ]] && return 0
  done
  return 1
}

# Debian's Kokkos names no processor, which leaves its SIMD types scalar. These flags name this one.
native_simd_flags() {
  local macros
  macros=$("${CXX:-c++}" -march=native -dM -E -x c++ /dev/null)
  if [[ $macros == *__AVX512VL__* ]]; then
    echo "-march=native -mprefer-vector-width=512 -DKOKKOS_ARCH_AVX512XEON"
  elif [[ $macros == *__AVX2__* ]]; then
    echo "-march=native -DKOKKOS_ARCH_AVX2"
  elif [[ $macros == *__ARM_NEON* ]]; then
    echo "-march=native -DKOKKOS_ARCH_ARM_NEON"
  else
    echo "-march=native"
  fi
}
