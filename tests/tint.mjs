// Compiles shaders with Tint, Chrome's WGSL compiler. Standard input is a JSON list of their sources,
// and standard output a list of their errors, with null for none.

import { readFileSync } from "node:fs";
import { create } from "webgpu";

const dawn = create(["backend=null"]);
const device = await (await dawn.requestAdapter()).requestDevice();
const errors = [];
for (const code of JSON.parse(readFileSync(0, "utf8"))) {
  device.pushErrorScope("validation");
  device.createShaderModule({ code });
  errors.push((await device.popErrorScope())?.message ?? null);
}
// Dawn keeps the process alive.
process.stdout.write(JSON.stringify(errors), () => process.exit());
