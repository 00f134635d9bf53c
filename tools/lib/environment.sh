# shellcheck shell=bash
# Pinned environments in the user's cache folder. Sourced by the scripts in tools/.

root=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd -P)
cache=${CCT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cct}
[[ $cache == /* ]] || cache=$PWD/$cache

say() { printf 'cct: %s\n' "$*" >&2; }

# Status 2, so that a broken set-up is never mistaken for a finding.
die() {
  say "$@"
  exit 2
}

# Holds a lock on a file until the calling subshell ends.
lock() {
  exec 9>>"$1" || die "cannot write $1"
  flock --nonblock 9 && return
  say "waiting for another process that holds $1"
  flock 9
}

find_conda() {
  local program
  for program in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda; do
    type -P "$program" && return
  done
  die "this needs micromamba, mamba or conda on PATH, to install its dependencies from conda-forge
(see https://mamba.readthedocs.io). To build with your own LibTorch and compiler instead, name its
prefix in CMAKE_PREFIX_PATH."
}

# create_environment PREFIX PACKAGE...
create_environment() (
  local prefix=$1 conda
  shift
  conda=$(find_conda) || exit
  mkdir -p "$cache" || die "cannot create $cache: set CCT_CACHE to a folder that you can write"
  lock "$prefix.lock"
  [[ -e $prefix/.complete ]] && exit
  say "installing $* into $prefix"
  rm -rf "$prefix" # What an interrupted installation left.
  "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" \
    </dev/null >&2 || die "${conda##*/} could not create $prefix"
  touch "$prefix/.complete"
)

# create_pip_environment PREFIX PYTHON REQUIREMENT...
create_pip_environment() (
  local prefix=$1 python=$2
  shift 2
  lock "$prefix.lock"
  [[ -e $prefix/.complete ]] && exit
  say "installing $* into $prefix"
  { "$python" -m venv --clear "$prefix" && "$prefix/bin/pip" install "$@"; } </dev/null >&2 ||
    die "pip could not create $prefix"
  touch "$prefix/.complete"
)

# read_pins NAME...: sets `packages` to those of tools/environments/NAME.txt, and `prefix` to their
# place. Other pins give another prefix, so an environment never changes.
read_pins() {
  local name line checksum
  for name; do
    while read -r line; do
      [[ -z $line || $line == '#'* ]] || packages+=("$line")
    done <"$root/tools/environments/$name.txt"
  done
  checksum=$(cksum <<<"${packages[*]}")
  prefix=$cache/$1-${checksum%% *}
}

# environment NAME...: prints the prefix that holds those packages, and creates it if need be.
environment() {
  local packages=() prefix
  read_pins "$@"
  [[ -e $prefix/.complete ]] || create_environment "$prefix" "${packages[@]}" || return
  printf '%s\n' "$prefix"
}

# pip_environment NAME PYTHON: the same for a virtual environment of that Python.
pip_environment() {
  local packages=() prefix
  read_pins "$1"
  [[ -e $prefix/.complete ]] || create_pip_environment "$prefix" "$2" "${packages[@]}" || return
  printf '%s\n' "$prefix"
}

# add_with_pip NAME ENVIRONMENT: installs those packages there too, once for each set of pins.
add_with_pip() (
  local packages=() prefix mark
  read_pins "$1"
  mark=$2/.${prefix##*/}
  [[ -e $mark ]] && exit
  lock "$2.lock"
  [[ -e $mark ]] && exit
  say "installing ${packages[*]} into $2"
  rm -f "$2/.$1-"* # The marks of other pins, which these replace.
  "$2/bin/python" -m pip install --no-deps --force-reinstall "${packages[@]}" </dev/null >&2 ||
    die "pip could not install ${packages[*]} into $2"
  touch "$mark"
)

# Prints a Python that has PyTorch: the one that CCT_PYTHON names, or the pinned one.
python_with_torch() {
  local prefix
  if [[ -n ${CCT_PYTHON:-} ]]; then
    type -P "$CCT_PYTHON" || die "CCT_PYTHON is $CCT_PYTHON, which is not a program"
  else
    prefix=$(environment python) && add_with_pip triton "$prefix" || return
    printf '%s\n' "$prefix/bin/python"
  fi
}
