#!/bin/sh
# Install the programs that the tests run, where they are missing.
set -eu

missing=""
need() { command -v "$1" >/dev/null || missing="$missing $2"; }
need glslangValidator glslang-tools
need spirv-val spirv-tools
need spirv-cross spirv-cross
need llc llvm
need cc gcc
need cmake cmake
need ninja ninja-build
ls /usr/share/vulkan/icd.d/lvp_icd*.json >/dev/null 2>&1 || missing="$missing mesa-vulkan-drivers"
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "The tests need what Debian calls:$missing. Install those, and try again." >&2
    exit 1
fi
echo "Installing the system packages that the tests need:$missing"
[ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
