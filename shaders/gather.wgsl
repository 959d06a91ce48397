// Draws a step's batch: shuffled rows, their quantile levels and image shifts.
// One thread per quad of the batch's inputs and targets.

alias Args = Batch;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    enter_network(id.z);
    let step = counter(args.state, FINISHED);
    let row_quads = args.inputs.quads + args.targets.quads;
    gather_quad(args, step, id.x / row_quads, id.x % row_quads);
    if id.x == 0u {
        set_counter(args.state, UNDERWAY, step);
    }
}
