# shellcheck shell=bash
# Machine set-up shared by cmake/quickstart and .ci/run.

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# Installs those of the named Debian packages that are missing.
apt_install() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  # One broken source makes the update fail, although the packages may well be available.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    >/dev/null
}

# One job per core, but no more than one per 2 GB of memory: units full of Eigen templates are large.
parallel_jobs() {
  local cores memory_jobs
  cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  memory_jobs=$(awk '/^MemTotal/ { print int($2 / 2e6 + 0.5) }' /proc/meminfo 2>/dev/null || echo "$cores")
  echo $((memory_jobs < 1 ? 1 : memory_jobs < cores ? memory_jobs : cores))
}

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(parallel_jobs)}
