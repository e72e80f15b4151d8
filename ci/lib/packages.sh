# shellcheck shell=bash
# Installs Debian packages of the machine's own suite. Sourced by the ci/ scripts.

# Downloads, the Kokkos prefix and the compiler cache live here, outside the checkout.
export MINICLUST_CACHE=${MINICLUST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/miniclust}
mkdir -p "$MINICLUST_CACHE"

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

has() { command -v "$1" >/dev/null; }

# install_packages NAME...: installs those that are missing. Other systems than Debian must have them already.
install_packages() {
  local name missing=()
  has apt-get || return 0
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The address of the Debian archive that this machine is set up to use.
debian_mirror() {
  local mirror
  # shellcheck disable=SC2016 # apt expands the field, not the shell.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  if [[ -z $mirror ]]; then
    as_root apt-get update -qq >&2
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  fi
  echo "${mirror:?apt names no Debian archive; put your own Kokkos on CMAKE_PREFIX_PATH}"
}
