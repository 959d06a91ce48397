#!/usr/bin/env bash
# Runs the test suite. The GPU tests never skip, so with no adapter this first installs Mesa's software
# Vulkan driver. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo test --release --locked --no-run
has_adapter() { "${CARGO_TARGET_DIR:-target}/release/qualm" devices --list --device gpu >/dev/null 2>&1; }

if ! has_adapter; then
  echo "No GPU adapter was found; installing a software Vulkan driver." >&2
  as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
  if command -v apt-get >/dev/null; then
    as_root apt-get update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends mesa-vulkan-drivers libvulkan1
  elif command -v dnf >/dev/null; then
    as_root dnf install -y mesa-vulkan-drivers vulkan-loader
  elif command -v pacman >/dev/null; then
    as_root pacman -S --needed --noconfirm vulkan-swrast vulkan-icd-loader
  fi
  has_adapter || { echo "There is still no adapter: install a Vulkan, Metal or DX12 driver." >&2; exit 1; }
fi

cargo test --release --locked "$@"
