# shellcheck shell=bash
# A virtual environment for the Python commands, their tests and the linters.

PYTHON_ENV=$MINICLUST_CACHE/python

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
