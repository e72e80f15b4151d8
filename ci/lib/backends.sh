# shellcheck shell=bash
# Debian's Kokkos headers hold every back end, though its library has only OpenMP. With another
# configuration in front of them, the kernels compile for a GPU, but cannot be linked.

# backend_headers BACKEND MACRO...: prints the folder of such a configuration.
backend_headers() {
  local backend=$1 from=$KOKKOS_PREFIX/usr/include/kokkos into=$KOKKOS_PREFIX-$1
  shift
  rm -rf "$into"
  mkdir -p "$into/desul/atomics"
  { printf '#define %s\n' "KOKKOS_ENABLE_$backend" "$@"; cat "$from/KokkosCore_config.h"; } >"$into/KokkosCore_config.h"
  { echo "#define DESUL_ATOMICS_ENABLE_$backend"; cat "$from/desul/atomics/Config.hpp"; } >"$into/desul/atomics/Config.hpp"
  local setup=$backend
  [[ $backend == CUDA ]] && setup=Cuda
  { cat "$from/KokkosCore_Config_FwdBackend.hpp"; echo "#include <fwd/Kokkos_Fwd_$backend.hpp>"; } >"$into/KokkosCore_Config_FwdBackend.hpp"
  { cat "$from/KokkosCore_Config_DeclareBackend.hpp"; echo "#include <decl/Kokkos_Declare_$backend.hpp>"; } >"$into/KokkosCore_Config_DeclareBackend.hpp"
  { cat "$from/KokkosCore_Config_SetupBackend.hpp"; echo "#include <setup/Kokkos_Setup_$setup.hpp>"; } >"$into/KokkosCore_Config_SetupBackend.hpp"
  echo "$into"
}

# check_kernels VERSION COMMAND [PATH...]: compiles the Kokkos sources of the library and the programs.
check_kernels() {
  local version=$1 command=$2
  shift 2
  (($#)) || set -- core miniapp perf
  [[ -f build/compile_commands.json ]] || configure build
  python3 ci/lib/check_sources.py --kernels --command "$command" \
    --version "$version $(cat "$KOKKOS_PREFIX/usr/lib/cmake/Kokkos/KokkosConfigVersion.cmake" ci/lib/backends.sh)" "$@"
}
