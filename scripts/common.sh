# What the scripts share. Source it; it sets `root` and `cache`, and stays in the working directory.
# shellcheck shell=bash

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice

# Installs those of the named Debian or Ubuntu packages that are missing, and asks first if there is
# a terminal. On any other system it does nothing, and CMake names what it cannot find.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local answer states package missing=() as_root=()
  states=$(dpkg-query --show --showformat '<${Package} ${db:Status-Status}>' "$@" 2>/dev/null || true)
  for package; do
    [[ $states == *"<$package installed>"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Sluice will install these with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
  if [[ ${missing[*]} == *libboost1.81-dev* && -d /usr/include/boost ]]; then
    echo "That removes the headers of Boost 1.74." >&2
  fi
  if [[ -t 0 && -t 2 ]]; then
    read -r -p "Go on? [Y/n] " answer
    [[ $answer =~ ^([Yy].*)?$ ]] || return 1
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
    -o DPkg::Lock::Timeout=600)
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null >&2
}

# Debian 12's default Boost, 1.74, builds Sluice, but its Asio is too old for <sluice/asio.h>.
boost=
if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then boost=1.81; fi

# Installs what building the command needs, and any other packages named.
install_build_packages() {
  [[ -d /usr/include/boost || " $* " == *" libboost$boost-dev "* ]] || set -- "libboost$boost-dev" "$@"
  install_packages g++ cmake ninja-build ccache libtbb-dev libeigen3-dev libhwy-dev libfmt-dev \
    libprotobuf-dev protobuf-compiler libsnappy-dev libcli11-dev nlohmann-json3-dev libasmjit-dev \
    libfarmhash-dev libre2-dev libutf8proc-dev libminizip-dev "$@"
}

# What the tests need besides.
# shellcheck disable=SC2034 # The scripts that source this file use it.
test_packages=("libboost$boost-dev" "libboost-test$boost-dev" libasio-dev libbenchmark-dev lld python3
  graphviz libopenmpi-dev openmpi-bin)

# Installs the tools that lint and test the viewer's page, in its node_modules.
install_node_tools() {
  local page=$root/viewer/page
  command -v npm >/dev/null || install_packages nodejs npm
  [[ $page/node_modules/.package-lock.json -nt $page/package-lock.json ]] ||
    npm ci --prefix "$page" --ignore-scripts --no-audit --no-fund --loglevel error >&2
}

# Sets `python` to an interpreter that has the tools which build, lint and test the Python package:
# the path in $PYTHON if that is set, and otherwise one that micromamba installs from conda-forge.
install_python_tools() {
  local prefix=$cache/python tools=(python=3.12 auditwheel ipykernel mypy nanobind nbclient numpy
    'patchelf>=0.18' pip pytest ruff scikit-build-core wheel)
  # shellcheck disable=SC2034 # The scripts that source this file use it.
  python=${PYTHON:-$prefix/bin/python}
  if [[ -n ${PYTHON-} ]] || grep -qsxF "${tools[*]}" "$prefix/tools"; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo "Put micromamba on PATH, or set PYTHON to an interpreter that has: ${tools[*]}" >&2
    return 1
  fi
  echo "Installing these with micromamba in $prefix: ${tools[*]}" >&2
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "${tools[@]}" >&2
  echo "${tools[*]}" >"$prefix/tools"
}

# Configures a preset, with any further arguments for CMake. Prints only warnings and errors.
configure() {
  cmake -S "$root" --preset "$@" >/dev/null
}
