// weight gradient = unpooled_deltas^T * patches        bias gradient = column sums of the deltas
//
// On the tile core: rows are filters, columns a patch's values, and the reduction runs over windows.
// x counts through the tiles. y splits the windows, and each split fills its own row of `partials`
// with the weights' gradient and then the bias's.

struct Args {
    partials: Matrix,
    // x: tiles in a row.
    tiles: vec4u,
    layer: Convolution,
}

var<private> split: u32 = 0u;

fn load_a(i: u32, k: u32) -> mat4x4f {
    return mat4x4f(
        unpooled_deltas(args.layer, k, 0u, i),
        unpooled_deltas(args.layer, k, 1u, i),
        unpooled_deltas(args.layer, k, 2u, i),
        unpooled_deltas(args.layer, k, 3u, i),
    );
}

fn load_b(k: u32, j: u32) -> mat4x4f {
    return window_patches(args.layer, k, j);
}

fn store_c(i: u32, j: u32, c: mat4x4f, a_sums: vec4f) {
    var weights = args.layer.weights;
    var bias = args.layer.bias;
    weights.start = address(args.partials, split, 0u);
    bias.start = address(weights, weights.rows, 0u);
    store_block(weights, i, j, c);
    if j == 0u {
        store_quad(bias, 0u, i, a_sums);
    }
}

@compute @workgroup_size(TILE_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    split = group.y;
    let windows = window_count(args.layer);
    let share = div_ceil(windows, args.partials.rows);
    let tile = vec2u(group.x % args.tiles.x, group.x / args.tiles.x);
    multiply_tile(tile, thread, group.y * share, min((group.y + 1u) * share, windows));
}
