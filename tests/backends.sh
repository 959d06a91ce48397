#!/usr/bin/env bash
# On Linux, runs the kernel and training tests twice more: through OpenGL, and under the Vulkan validation
# layers. Debian's packages for these are libegl1, libgl1-mesa-dri and vulkan-validationlayers.
set -euo pipefail
cd "$(dirname "$0")/.."
run_tests() { cargo test --release --locked --test kernels --test reference --test training; }

WGPU_BACKEND=gl run_tests

# The layers only print, so the verdict comes from the output. The loader's log shows that they ran.
log=$(mktemp)
trap 'rm "$log"' EXIT
WGPU_BACKEND=vulkan VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LOADER_DEBUG=layer \
  run_tests >"$log" 2>&1 || { cat "$log"; exit 1; }
grep -q 'Insert instance layer.*KHRONOS_validation' "$log" || { echo "The validation layers are not installed." >&2; exit 1; }
if grep -A3 'Validation Error' "$log"; then exit 1; fi
grep '^test result' "$log"
