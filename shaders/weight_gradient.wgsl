// For up to eight layers at once:
//   weight gradient = deltas^T * inputs        bias gradient = column sums of deltas
// With deltas = inputs this is the Gram product.
//
// On the tile core. x counts through all the layers' tiles. y splits the batch, and each split fills
// its own row of `partials`, laid out as `parameters`. An unsplit batch can go on to AdamW at once.

struct Product {
    deltas: Matrix,
    inputs: Matrix,
    weights: Matrix,
    bias: Matrix,
}

struct Args {
    products: array<Product, 8>,
    // x: the first tile of each product. y: its tiles in a row.
    tiles: array<vec4u, 8>,
    parameters: Matrix,
    partials: Matrix,
    optimizer: Optimizer,
}

override UPDATE: bool = false;

var<private> product: Product = Product();
var<private> split: u32 = 0u;

fn load_a(i: u32, k: u32) -> mat4x4f {
    return load_block(product.deltas, k, i);
}

fn load_b(k: u32, j: u32) -> mat4x4f {
    return load_activations(product.inputs, k, j);
}

fn store_gradient(update: Update, m: Matrix, row: u32, quad: u32, gradient: vec4f) {
    if row < m.rows && quad < m.quads {
        let parameter = address(m, row, quad);
        store(address(args.partials, split, parameter - args.parameters.start), gradient);
        if UPDATE {
            apply_update(args.optimizer, update, parameter, gradient);
        }
    }
}

fn store_c(i: u32, j: u32, c: mat4x4f, a_sums: vec4f) {
    var update = Update();
    if UPDATE {
        update = plan_update(args.optimizer);
    }
    store_gradient(update, product.weights, 4u * i, j, c[0]);
    store_gradient(update, product.weights, 4u * i + 1u, j, c[1]);
    store_gradient(update, product.weights, 4u * i + 2u, j, c[2]);
    store_gradient(update, product.weights, 4u * i + 3u, j, c[3]);
    if j == 0u {
        store_gradient(update, product.bias, 0u, i, a_sums);
    }
}

@compute @workgroup_size(TILE_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    var index = 0u;
    for (var p = 1u; p < 8u; p++) {
        index += u32(group.x >= args.tiles[p].x);
    }
    product = args.products[index];
    split = group.y;

    let tile = group.x - args.tiles[index].x;
    let across = args.tiles[index].y;
    // The loop has barriers, and WGSL does not take a private variable to be uniform.
    let blocks = div_ceil(args.products[index].deltas.rows, 4u);
    let share = div_ceil(blocks, args.partials.rows);
    multiply_tile(vec2u(tile % across, tile / across), thread, group.y * share, min((group.y + 1u) * share, blocks));
    if UPDATE && group.x == 0u && thread == 0u {
        finish_step(args.optimizer.state);
    }
}
