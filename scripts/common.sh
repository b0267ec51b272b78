# Set-up that the scripts share. Source it. It prints only to standard error.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$root/build
environment=$build/env

say() { echo "opsmith: $*" >&2; }

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
  local output
  if ! output=$("$@" 2>&1 </dev/null); then
    echo "$output" >&2
    return 3
  fi
}

build_packages=(
  cmake ninja-build clang-22 lld-22 llvm-22-dev llvm-22-tools libmlir-22-dev
  mlir-22-tools libzstd-dev zlib1g-dev libcli11-dev libdlpack-dev libgomp1
  libgtest-dev libxbyak-dev nlohmann-json3-dev
)
# Shipped kernels are linked by GCC, and run under QEMU on CPUs other than this.
test_packages=(
  clang-format-22 clang-tidy-22 libclang-rt-22-dev
  g++ gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
)

# install_debian_packages PACKAGE... installs these too, beside a build's.
install_debian_packages() {
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
  mapfile -t missing < <(
    printf '%s\n' "${build_packages[@]}" "$@" |
      grep -vxFf <(dpkg-query -Wf '${Status} ${Package}\n' | sed -n 's/.* ok installed //p')
  )
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  say "installing ${missing[*]}"
  quietly "${apt[@]}" update
  quietly "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
}

# Installs scripts/environment.yml, if it has changed, and sets $python to it.
use_python_environment() {
  local wanted=$root/scripts/environment.yml
  if ! cmp -s "$wanted" "$environment/installed.yml"; then
    if ! command -v micromamba >/dev/null; then
      say "this needs micromamba on the PATH, to install scripts/environment.yml"
      return 3
    fi
    say "installing scripts/environment.yml in $environment"
    rm -rf "$environment"
    quietly micromamba create --yes --prefix "$environment" --file "$wanted"
    cp "$wanted" "$environment/installed.yml"
  fi
  export PYTHONPATH=$build/python
  python=$environment/bin/python
}

# configure OPTION... The build folder remembers the options of earlier calls.
configure() { quietly cmake -S "$root" -B "$build" -G Ninja "$@"; }

configure_with_python() {
  use_python_environment
  configure -DOPSMITH_BUILD_PYTHON=ON -DOPSMITH_BUILD_BENCH=ON \
    -DPython_EXECUTABLE="$python" -Ddnnl_DIR="$environment/lib/cmake/dnnl"
}

# build_targets TARGET... is silent if there is nothing to do. The lock lets both
# ends of a pipe call it.
build_targets() {
  flock "$build" cmake --build "$build" --target "$@" </dev/null |
    sed -uE '/^ninja: no work to do|Re-checking globbed directories/d' >&2 || return 3
}
