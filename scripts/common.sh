# shellcheck shell=bash
# What the project's scripts share: installing missing packages, and building. Sourced by bash.
#
# Sourcing it moves to the root of the checkout. BUILD_DIR names the build folder (default: build).

# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../examples/common.sh"

# A relative BUILD_DIR means what it meant to the caller.
[[ -z ${BUILD_DIR:-} || $BUILD_DIR == /* ]] || BUILD_DIR=$PWD/$BUILD_DIR
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export BUILD_DIR=${BUILD_DIR:-$PWD/build}

COMPILER_PACKAGES=(gcc g++ make cmake pkg-config flex bison llvm-19-dev libjansson-dev libutf8proc-dev zlib1g-dev
  libcsv-dev libsndfile1-dev libsoxr-dev libsentencepiece-dev)
# Without one of these, the tests that need it are skipped.
# shellcheck disable=SC2034
OPTIONAL_TEST_PACKAGES=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user clang-19 lld-19 wasi-libc sordi
  libclang-rt-19-dev-wasm32 nodejs node-typescript chromium python3 strace dpkg-dev file python3-matplotlib
  python3-sklearn wine64 wine64-preloader mingw-w64-x86-64-dev qemu-system-arm libc6-dev-armhf-cross
  libgcc-12-dev-armhf-cross lv2-dev liblilv-dev libspeexdsp-dev lilv-utils)

cores() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }

has_llvm() {
  local config
  config=$(command -v llvm-config-19 || command -v llvm-config) || return
  [[ $("$config" --version | cut -d. -f1) -ge 19 && -f $("$config" --includedir)/llvm-c/Core.h ]]
}

# Looks for what a Debian package provides, not for the package, so that it works on any system.
has_package() {
  case $1 in
    gcc) command -v cc ;;
    g++) command -v c++ ;;
    llvm-19-dev) has_llvm ;;
    libjansson-dev) pkg-config --exists jansson ;;
    libutf8proc-dev) pkg-config --exists libutf8proc ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libcsv-dev) cc -E -include csv.h - </dev/null ;;
    libsndfile1-dev) pkg-config --exists sndfile ;;
    libsoxr-dev) pkg-config --exists soxr ;;
    libsentencepiece-dev) pkg-config --exists sentencepiece ;;
    libopenmpi-dev) command -v mpicc && pkg-config --exists ompi-c ;;
    openmpi-bin) command -v mpirun ;;
    libcriterion-dev) pkg-config --exists criterion ;;
    libclang-rt-19-dev) compgen -G "$(clang-19 -print-resource-dir)/lib/*/libclang_rt.fuzzer*" ;;
    xz-utils) command -v xz ;;
    time) type -P time ;;
    gcc-aarch64-linux-gnu) command -v aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) aarch64-linux-gnu-gcc -E -include stdlib.h - </dev/null ;;
    qemu-user) command -v qemu-aarch64 && command -v qemu-x86_64 ;;
    libc6-dev-armhf-cross) [[ -f /usr/arm-linux-gnueabihf/lib/libc.a ]] ;;
    libgcc-12-dev-armhf-cross) [[ -f $(clang-19 --target=armv7-linux-gnueabihf -print-libgcc-file-name) ]] ;;
    wine64 | wine64-preloader) [[ -x /usr/lib/wine/$1 ]] ;;
    mingw-w64-x86-64-dev) [[ -f /usr/x86_64-w64-mingw32/lib/crt2.o ]] ;;
    lv2-dev) pkg-config --exists lv2 ;;
    liblilv-dev) pkg-config --exists lilv-0 ;;
    libspeexdsp-dev) pkg-config --exists speexdsp ;;
    lilv-utils) command -v lv2info ;;
    lld-19) command -v wasm-ld-19 ;;
    wasi-libc) clang-19 --target=wasm32-wasi -E -include stdlib.h - </dev/null ;;
    libclang-rt-19-dev-wasm32) [[ -f $(clang-19 --target=wasm32-wasi -print-libgcc-file-name) ]] ;;
    nodejs) command -v node ;;
    node-typescript) command -v tsc ;;
    python3-matplotlib) /usr/bin/python3 -c "import matplotlib" ;;
    python3-numpy) /usr/bin/python3 -c "import numpy" ;;
    python3-sklearn) /usr/bin/python3 -c "import sklearn" ;;
    python3-venv) python3 -c "import ensurepip" ;;
    dpkg-dev) command -v dpkg-shlibdeps ;;
    pocketsphinx-en-us) [[ -f $DICTIONARY ]] ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

# install_packages [PACKAGE...]: makes sure of the compiler's packages and the given ones.
install_packages() {
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package in "${COMPILER_PACKAGES[@]}" "$@"; do
    has_package "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  command -v apt-get >/dev/null ||
    fail "install what Debian 12 calls these packages, then run this again: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo, so run this as root first: apt-get install ${missing[*]}"
    as_root=(sudo "${as_root[@]}")
  fi
  say "Installing ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    fail "could not install ${missing[*]}"
}

# conda_environment NAME PACKAGE...: prints the folder of a cached environment from conda-forge,
# which is brought up to date when the list of packages changes.
conda_environment() {
  local name=$1 folder=${XDG_CACHE_HOME:-$HOME/.cache}/seq/$1 action=create
  shift
  if [[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]]; then
    command -v micromamba >/dev/null || fail "install micromamba, which fetches these from conda-forge: $*"
    say "Installing $* into $folder"
    [[ ! -d $folder/conda-meta ]] || action=install
    micromamba "$action" --yes --prefix "$folder" --channel conda-forge "$@" >&2 ||
      fail "could not make the $name environment"
    echo "$*" >"$folder/.packages"
  fi
  echo "$folder"
}

# Prints the folder of the environment that has the benchmarks' peers.
peers_environment() {
  conda_environment peers python=3.12 pytorch-cpu 'jaxlib=*=cpu*' jax safetensors matplotlib-base sacrebleu \
    'onnxruntime=*=*cpu*' onnx
}

# What Python's tests need, with what builds a wheel. soundfile and sentencepiece have copies of libraries that the
# wheel has too.
PYTHON_PACKAGES=(torch~=2.16.0 numpy~=2.4.0 pandas~=3.1.0 pytest~=9.2.0 nbclient~=0.11.0 ipykernel~=7.4.0
  safetensors~=0.8.0 tqdm~=4.70.0 soundfile~=0.14.0 sentencepiece~=0.2.3 scikit-build-core~=1.2.0 patchelf~=0.19.0)
PYTHON_ENVIRONMENT=${XDG_CACHE_HOME:-$HOME/.cache}/seq/python

has_python_environment() { [[ $(cat "$PYTHON_ENVIRONMENT/.packages" 2>/dev/null) == "${PYTHON_PACKAGES[*]}" ]]; }

# Makes sure of those packages, from PyPI. Few of their modules are ever imported, so none is compiled beforehand.
install_python_environment() {
  ! has_python_environment || return 0
  say "Installing ${PYTHON_PACKAGES[*]} into $PYTHON_ENVIRONMENT"
  python3 -m venv "$PYTHON_ENVIRONMENT" &&
    "$PYTHON_ENVIRONMENT/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --no-compile \
      "${PYTHON_PACKAGES[@]}" >&2 &&
    echo "${PYTHON_PACKAGES[*]}" >"$PYTHON_ENVIRONMENT/.packages"
}

# node_packages PACKAGE...: prints a cached folder whose node_modules has these from npm.
node_packages() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/seq/node
  if [[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]]; then
    say "Installing $* into $folder"
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --silent "$@" >&2 || fail "could not install $*"
    echo "$*" >"$folder/.packages"
  fi
  echo "$folder"
}

# Lets the tests, and any scripts that this one runs, compile each module and each library's runtime only once.
share_object_code() {
  [[ -z ${SEQC_OBJECT_CACHE:-} ]] || return 0
  SEQC_OBJECT_CACHE=$(mktemp -d)
  export SEQC_OBJECT_CACHE
  trap 'rm -rf "$SEQC_OBJECT_CACHE"' EXIT
}

# build TARGET [CMAKE_OPTION...]
build() {
  local target=$1
  shift
  say "Building in $BUILD_DIR"
  cmake -S . -B "$BUILD_DIR" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF "$@" >&2
  cmake --build "$BUILD_DIR" --target "$target" --parallel "$(cores)" >&2
}
