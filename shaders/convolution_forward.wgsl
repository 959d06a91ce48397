// outputs = max_pool(relu(patches * weights^T + bias))
// On the tile core: rows are convolved pixels, window by window, and columns are filters.

alias Args = Convolution;

fn load_a(i: u32, k: u32) -> mat4x4f {
    return transpose(window_patches(args, i, k));
}

fn load_b(k: u32, j: u32) -> mat4x4f {
    return transpose(load_block(args.weights, j, k));
}

fn store_c(i: u32, j: u32, c: mat4x4f, a_sums: vec4f) {
    if i >= window_count(args) || j >= args.bias.quads {
        return;
    }
    // The first of equal pixels wins, as in PyTorch.
    let upper = max(c[0], c[1]);
    let lower = max(c[2], c[3]);
    let winner = select(vec4f(c[1] > c[0]), 2.0 + vec4f(c[3] > c[2]), lower > upper);
    let offset = i * args.bias.quads + j;
    store(args.outputs.start + offset, max(max(upper, lower) + load(args.bias.start + j), vec4f()));
    store(args.winners.start + offset, winner);
}

@compute @workgroup_size(TILE_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    multiply_tile(group.xy, thread, 0u, args.weights.quads);
}
