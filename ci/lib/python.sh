# shellcheck shell=bash
# A virtual environment for the Python commands, their tests and the linters.

PYTHON_ENV=$MINICLUST_CACHE/python
# The CMake arguments that add the Python package's module to a build. A user's own Kokkos may not be position
# independent, so there the option is left as it is.
PYTHON_MODULE=("-DPython_EXECUTABLE=$PYTHON_ENV/bin/kokkos-python")
has_own_kokkos || PYTHON_MODULE+=(-DMINICLUST_BUILD_PYTHON=ON)

provide_python_environment() {
  if ! "$PYTHON_ENV/bin/python" -m pip --version &>/dev/null; then
    install_packages python3-venv
    python3 -m venv --clear --system-site-packages "$PYTHON_ENV"
  fi
}

# provide_python REQUIREMENTS_FILE: packages that the machine already has are used as they are.
provide_python() {
  provide_python_environment
  "$PYTHON_ENV/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check -r "$1"
}

# provide_kokkos_python FILE: writes an interpreter that can load Kokkos into a virtual environment's bin folder.
# Where Debian's Kokkos has its own C runtime, Python must start through that runtime's loader.
# shellcheck disable=SC2016 # The written script expands these.
provide_kokkos_python() {
  local environment python start='exec -a "$0"' runtime=$KOKKOS_PREFIX/usr/lib/$MULTIARCH
  environment=$(realpath "$(dirname "$1")/..")
  python=$("$environment/bin/python3" -c 'import os, sys; print(os.path.realpath(sys._base_executable))')
  "$python" -c 'import os, sysconfig; exit(not os.path.isfile(sysconfig.get_path("include") + "/Python.h"))' ||
    install_packages python3-dev
  {
    echo '#!/bin/bash'
    if ! has_own_kokkos; then
      # mpi4py's wheels look for MPICH under the name that it has outside Debian.
      ln -sf "/usr/lib/$MULTIARCH/libmpich.so.12" "$environment/lib/libmpi.so.12"
      printf 'export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}%q\n' "$environment/lib"
      if needs_private_runtime; then
        printf -v start 'exec %q --argv0 "$0" --library-path %q:"$LD_LIBRARY_PATH"' "$runtime"/ld-linux* "$runtime"
      fi
    fi
    printf '%s %q "$@"\n' "$start" "$python"
  } >"$1.$$"
  chmod +x "$1.$$"
  mv -f "$1.$$" "$1"
}
