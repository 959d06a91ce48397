// Gather, forward pass, loss and backward pass of a small dense network, in one dispatch.
//
// A workgroup takes eight rows through every layer. `values` holds the current layer's values as
// [unit][2] quads of four rows, so a product is one thread per unit, with one weight load for eight
// multiply-adds. A second sweep, one thread per 4 x 4 block, finishes the sums as the layered
// kernels do and stores them for the weight gradient.

struct Args {
    layers: array<Dense, 8>,
    // x: how many of `layers` there are.
    depth: vec4u,
    loss: Loss,
    head: Head,
    batch: Batch,
}

// The widest layer, inputs included, rounded up to whole quads. There are as many threads.
override WIDTH: u32 = 128u;
override TILE_QUADS: u32 = 2u * WIDTH;

var<workgroup> values: array<vec4f, TILE_QUADS>;
var<workgroup> sums: array<vec4f, TILE_QUADS>;

// Block b is rows 4 (b % 2).. and units 4 (b / 2).. of the tile.
fn first_slot(block: u32) -> u32 {
    return 8u * (block / 2u) + block % 2u;
}

fn block_of_sums(block: u32) -> mat4x4f {
    let slot = first_slot(block);
    return transpose(mat4x4f(sums[slot], sums[slot + 2u], sums[slot + 4u], sums[slot + 6u]));
}

fn keep_block(block: u32, rows: mat4x4f) {
    let slot = first_slot(block);
    let units = transpose(rows);
    values[slot] = units[0];
    values[slot + 2u] = units[1];
    values[slot + 4u] = units[2];
    values[slot + 6u] = units[3];
}

fn load_tile(m: Matrix, tile: u32, thread: u32) {
    storageBarrier();
    if thread < 2u * m.quads {
        keep_block(thread, load_block(m, 2u * tile + thread % 2u, thread / 2u));
    }
    workgroupBarrier();
}

// Adds four units' values, for four rows, weighted by `w`.
fn add_weighted(total: vec4f, slot: u32, w: vec4f) -> vec4f {
    let first = fma(values[slot + 2u], w.yyyy, fma(values[slot], w.xxxx, total));
    return fma(values[slot + 6u], w.wwww, fma(values[slot + 4u], w.zzzz, first));
}

fn multiply_forward(weights: Matrix, unit: u32) {
    var upper = vec4f();
    var lower = vec4f();
    if unit < weights.rows {
        for (var k = 0u; k < weights.quads; k++) {
            let w = load(address(weights, unit, k));
            upper = add_weighted(upper, 8u * k, w);
            lower = add_weighted(lower, 8u * k + 1u, w);
        }
    }
    sums[2u * unit] = upper;
    sums[2u * unit + 1u] = lower;
    workgroupBarrier();
}

// Past the last row the deltas are zero, so any weight serves.
fn weight_at(weights: Matrix, row: u32, column: u32) -> f32 {
    return bitcast<f32>(memory[origin + address(weights, min(row, weights.rows - 1u), column / 4u)][column % 4u]);
}

fn multiply_backward(weights: Matrix, unit: u32) {
    var upper = vec4f();
    var lower = vec4f();
    if unit < weights.columns {
        for (var k = 0u; k < weights.rows; k += 4u) {
            let w = vec4f(
                weight_at(weights, k, unit),
                weight_at(weights, k + 1u, unit),
                weight_at(weights, k + 2u, unit),
                weight_at(weights, k + 3u, unit),
            );
            upper = add_weighted(upper, 2u * k, w);
            lower = add_weighted(lower, 2u * k + 1u, w);
        }
    }
    sums[2u * unit] = upper;
    sums[2u * unit + 1u] = lower;
    workgroupBarrier();
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    let tile = group.x;
    let step = counter(args.batch.state, FINISHED);
    let seed = network_seed(args.batch.state);
    if tile == 0u && thread == 0u {
        set_counter(args.batch.state, UNDERWAY, step);
    }

    for (var job = thread; job < 8u * (args.batch.inputs.quads + args.batch.targets.quads); job += WIDTH) {
        gather_quad(args.batch, step, 8u * tile + job % 8u, job / 8u);
    }
    load_tile(args.batch.inputs, tile, thread);

    for (var index = 0u; index < args.depth.x; index++) {
        let layer = args.layers[index];
        multiply_forward(layer.weights, thread);
        if thread < 2u * layer.outputs.quads {
            keep_block(thread, finish_forward(layer, seed, step, 2u * tile + thread % 2u, thread / 2u, block_of_sums(thread)));
        }
        workgroupBarrier();
    }

    storageBarrier();
    if thread < 8u {
        accumulate_loss(args.loss, args.head, step, 8u * tile + thread);
    }
    load_tile(args.head.deltas, tile, thread);

    for (var index = args.depth.x - 1u; index > 0u; index--) {
        let layer = args.layers[index];
        multiply_backward(layer.weights, thread);
        if thread < 2u * layer.inputs.quads {
            keep_block(thread, finish_backward(layer, 2u * tile + thread % 2u, thread / 2u, block_of_sums(thread)));
        }
        workgroupBarrier();
    }
}
