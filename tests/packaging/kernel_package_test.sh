#!/usr/bin/env bash
# The shipped example builds against the installed kernel library of the build folder $1, and nothing else.
# Further arguments go to CMake.
set -euxo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$1" --prefix "$scratch/installed" >/dev/null
mv "$scratch/installed" "$scratch/moved"
cmake -S "$scratch/moved/share/latticebench/example" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/moved" "${@:2}"
cmake --build "$scratch/build"
