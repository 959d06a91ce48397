// outputs = dropout(relu(inputs * weights^T + bias))
// On the tile core: rows are the batch, columns the layer's units.

struct Args {
    state: Matrix,
    layer: Dense,
}

fn load_a(i: u32, k: u32) -> mat4x4f {
    return transpose(load_activations(args.layer.inputs, i, k));
}

fn load_b(k: u32, j: u32) -> mat4x4f {
    return transpose(load_block(args.layer.weights, j, k));
}

fn store_c(i: u32, j: u32, c: mat4x4f, a_sums: vec4f) {
    finish_forward(args.layer, network_seed(args.state), counter(args.state, UNDERWAY), i, j, c);
}

@compute @workgroup_size(TILE_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    multiply_tile(group.xy, thread, 0u, args.layer.inputs.quads);
}
