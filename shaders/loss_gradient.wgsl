// A loss and its gradient by the network's outputs, in one pass. One thread per row.

struct Args {
    state: Matrix,
    loss: Loss,
    head: Head,
}

override ENDS_STEP: bool = false;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    enter_network(id.z);
    accumulate_loss(args.loss, args.head, counter(args.state, UNDERWAY), id.x);
    if ENDS_STEP && id.x == 0u {
        finish_step(args.state);
    }
}
