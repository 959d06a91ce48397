// Sums the rows of a split gradient, in order, and takes an AdamW step.
// One thread per quad of parameters.

struct Args {
    parameters: Matrix,
    partials: Matrix,
    optimizer: Optimizer,
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    enter_network(id.z);
    if id.x >= args.parameters.quads {
        return;
    }
    var gradient = vec4f();
    for (var split = 0u; split < args.partials.rows; split++) {
        gradient += load(address(args.partials, split, id.x));
    }
    apply_update(args.optimizer, plan_update(args.optimizer), args.parameters.start + id.x, gradient);
    if id.x == 0u {
        finish_step(args.optimizer.state);
    }
}
