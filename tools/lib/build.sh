# shellcheck shell=bash
# Chooses a toolchain, configures and builds. Sourced by the scripts in tools/.
# Everything goes to stderr, and stdin is left unread: both belong to the program that runs next.

# shellcheck source=tools/lib/environment.sh
source "${BASH_SOURCE[0]%/*}/environment.sh"

default_torch=2.14
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# If set, `build` has the Python package built too, for this interpreter.
package_python=

names_own_torch() {
  local prefixes prefix folder
  IFS=':;' read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    for folder in . Torch cmake/Torch {share,lib,lib64,lib/x86_64-linux-gnu}/cmake/Torch; do
      [[ -n $prefix && -e $prefix/$folder/TorchConfig.cmake ]] && return
    done
  done
  return 1
}

use_own_toolchain() {
  local prefixes prefix absolute=
  IFS=':;' read -ra prefixes <<<"$CMAKE_PREFIX_PATH"
  for prefix in "${prefixes[@]}"; do
    [[ -n $prefix ]] || continue
    [[ $prefix == /* ]] || prefix=$PWD/$prefix
    absolute+=${absolute:+:}$prefix
    [[ -x $prefix/bin/cmake ]] && PATH=$prefix/bin:$PATH
  done
  export CMAKE_PREFIX_PATH=$absolute
  type -P cmake >/dev/null || die "CMAKE_PREFIX_PATH names a LibTorch, but cmake is not on PATH"
  if type -P ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
}

# use_pinned_toolchain [TORCH_RELEASE]
use_pinned_toolchain() {
  local release=${1:-$default_torch} prefix venv torch=
  if [[ $release == pip-* ]]; then
    prefix=$(environment pip toolchain) || exit
    venv=$(pip_environment "torch-$release" "$prefix/bin/python") || exit
    package_python=$venv/bin/python
    torch=$(printf '%s:' "$venv"/lib/python3.??/site-packages/torch)
  else
    prefix=$(environment "torch-$release" toolchain) || exit
  fi
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$torch$prefix CMAKE_GENERATOR=Ninja
  export CC=$prefix/bin/clang CXX=$prefix/bin/clang++ LDFLAGS=-fuse-ld=lld
  # Meant for another compiler, or another LibTorch.
  unset CFLAGS CXXFLAGS CPPFLAGS CMAKE_TOOLCHAIN_FILE TORCH_INSTALL_PREFIX Torch_DIR Torch_ROOT
}

# cached BUILD_DIR VARIABLE: its value in the folder's CMake cache.
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

is_configured() { [[ -e $1/CMakeCache.txt && (-e $1/build.ninja || -e $1/Makefile) ]]; }

is_configured_by_hand() { is_configured "$1" && [[ ! -e $1/.toolchain ]]; }

is_users_own() { is_configured_by_hand "$1" || names_own_torch; }

# use_toolchain BUILD_DIR: the user's if there is one, otherwise the pinned one.
use_toolchain() {
  if is_configured_by_hand "$1"; then
    local cmake # The user ran cmake in this folder: it stays as they made it.
    cmake=$(cached "$1" CMAKE_COMMAND)
    PATH=${cmake%/*}:$PATH
  elif names_own_torch; then
    use_own_toolchain
  else
    is_configured "$1" || [[ -z ${CMAKE_PREFIX_PATH:-} ]] ||
      say "CMAKE_PREFIX_PATH names no LibTorch, so the pinned environment is used"
    use_pinned_toolchain
  fi
}

# include_python_package BUILD_DIR: for the pinned Python, or with the user's LibTorch for theirs.
include_python_package() {
  if ! is_users_own "$1" || [[ -n ${CCT_PYTHON:-} ]]; then
    package_python=$(python_with_torch) || exit
  fi
}

# configure BUILD_DIR [CMAKE_ARGUMENT...]: does nothing unless the toolchain or the arguments changed.
configure() {
  local dir=$1 wanted
  shift
  is_configured_by_hand "$dir" && return
  wanted="$root|$CMAKE_PREFIX_PATH|${CXX:-}|${CMAKE_BUILD_TYPE:-}|$*"
  is_configured "$dir" && [[ $(<"$dir/.toolchain") == "$wanted" ]] && return
  say "configuring $dir"
  rm -f "$dir/build.ninja" "$dir/Makefile" # So that an interrupted attempt is made again.
  printf '%s\n' "$wanted" >"$dir/.toolchain"
  # The prefixes go in the cache too, for a later `cmake --build` from a shell that lacks them.
  cmake --fresh -S "$root" -B "$dir" "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH//:/;}" "$@" \
    >"$dir/configure.log" 2>&1 && return
  cat "$dir/configure.log" >&2
  rm -f "$dir/build.ninja" "$dir/Makefile" "$dir/.toolchain"
  die "cmake could not configure $dir"
}

# Apart from `configure`, so that a script which needs no Python leaves the folder as it is.
configure_python() {
  [[ -z $package_python || $(cached "$1" CCT_PYTHON) == "$package_python" ]] && return
  cmake -U 'Python_*' -U '_Python_*' "-DCCT_PYTHON=$package_python" "$1" >"$1/configure.log" 2>&1 &&
    return
  cat "$1/configure.log" >&2
  cmake -DCCT_PYTHON= "$1" >/dev/null 2>&1
  die "cmake could not configure $1 for $package_python"
}

# Passes a build's output on, with nothing for one that has nothing to do, and with a single
# progress line on a terminal.
show_progress() {
  local line pending=
  while IFS= read -r line; do
    case $line in
      *'Re-checking globbed directories'* | 'ninja: no work to do.' | *'] Built target '*) ;;
      '['*'] '*)
        if [[ -t 1 ]]; then
          printf '\r\e[K%.79s' "$line"
          pending=$'\n'
        else
          printf '%s\n' "$line"
        fi
        ;;
      *)
        printf '%s%s\n' "$pending" "$line"
        pending=
        ;;
    esac
  done
  printf '%s' "$pending"
}

# build BUILD_DIR 'TARGET...' [CMAKE_ARGUMENT...]. With no target it only configures.
build() (
  local dir=$1 targets
  read -ra targets <<<"$2"
  shift 2
  mkdir -p "$dir" || die "cannot create $dir"
  lock "$dir/.lock"
  configure "$dir" "$@" </dev/null
  configure_python "$dir" </dev/null
  if ((${#targets[@]} == 0)); then
    # Ninja would notice a new source only as it builds, after the caller has chosen its targets.
    [[ -e $dir/build.ninja ]] || exit 0
    targets=(build.ninja)
  fi
  set -o pipefail
  cmake --build "$dir" --parallel "$jobs" --target "${targets[@]}" </dev/null 2>&1 |
    show_progress >&2 || die "the build in $dir failed"
)

# Builds with the sanitizers, in one folder for the tests and the fuzzers, and sets their options.
# build_sanitized BUILD_DIR 'TARGET...' [TORCH_RELEASE]
build_sanitized() {
  use_pinned_toolchain "${3:-}"
  build "$1" "$2" -DCCT_SANITIZE=ON -DCCT_FUZZERS=ON || exit
  # An allocation that is too large must fail as it does in any other build.
  export ASAN_OPTIONS=allocator_may_return_null=1:${ASAN_OPTIONS:-}
  export UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS:-}
}
