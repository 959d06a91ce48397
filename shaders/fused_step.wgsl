// Gather, forward pass, loss and backward pass of a small dense network, in one dispatch.
//
// A workgroup takes a tile of rows through every layer. `values` holds the current layer's values as
// [unit][HEIGHT] quads of four rows, so in a product a thread takes whole units, with one weight load
// for all the rows. A second sweep, one thread per 4 x 4 block, finishes the sums as the layered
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
// A tile's rows, in quads: 2 or 4.
override HEIGHT: u32 = 2u;
// Units a thread. A software adapter checks bounds on each load of `values`, so two share it.
override UNITS: u32 = HEIGHT / 2u;
override TILE_QUADS: u32 = HEIGHT * WIDTH;

var<workgroup> values: array<vec4f, TILE_QUADS>;

// Block b is rows 4 (b % HEIGHT).. and units 4 (b / HEIGHT).. of the tile.
fn first_slot(block: u32) -> u32 {
    return 4u * HEIGHT * (block / HEIGHT) + block % HEIGHT;
}

fn block_of_sums(block: u32) -> mat4x4f {
    let slot = first_slot(block);
    return transpose(mat4x4f(values[slot], values[slot + HEIGHT], values[slot + 2u * HEIGHT], values[slot + 3u * HEIGHT]));
}

fn keep_block(block: u32, rows: mat4x4f) {
    let slot = first_slot(block);
    let units = transpose(rows);
    values[slot] = units[0];
    values[slot + HEIGHT] = units[1];
    values[slot + 2u * HEIGHT] = units[2];
    values[slot + 3u * HEIGHT] = units[3];
}

fn load_tile(m: Matrix, tile: u32, thread: u32) {
    storageBarrier();
    if thread < HEIGHT * m.quads {
        keep_block(thread, load_block(m, HEIGHT * tile + thread % HEIGHT, thread / HEIGHT));
    }
    workgroupBarrier();
}

// Adds four units' values, for four rows, weighted by `w`.
fn add_weighted(total: vec4f, slot: u32, w: vec4f) -> vec4f {
    let first = fma(values[slot + HEIGHT], w.yyyy, fma(values[slot], w.xxxx, total));
    return fma(values[slot + 3u * HEIGHT], w.wwww, fma(values[slot + 2u * HEIGHT], w.zzzz, first));
}

// The same for all the tile's rows, and the four units from `first` on.
fn add_units(totals: mat4x4f, first: u32, w: vec4f) -> mat4x4f {
    let slot = HEIGHT * first;
    var next = totals;
    next[0] = add_weighted(totals[0], slot, w);
    next[1] = add_weighted(totals[1], slot + 1u, w);
    if HEIGHT == 4u {
        next[2] = add_weighted(totals[2], slot + 2u, w);
        next[3] = add_weighted(totals[3], slot + 3u, w);
    }
    return next;
}

fn keep_sums(unit: u32, totals: mat4x4f) {
    values[HEIGHT * unit] = totals[0];
    values[HEIGHT * unit + 1u] = totals[1];
    if HEIGHT == 4u {
        values[HEIGHT * unit + 2u] = totals[2];
        values[HEIGHT * unit + 3u] = totals[3];
    }
}

// A unit's weights from inputs 4k to 4k + 3, or going backward an input's weights to those units.
fn weights_of(weights: Matrix, is_backward: bool, unit: u32, k: u32) -> vec4f {
    if !is_backward {
        return load_quad(weights, unit, k);
    }
    // Past the last row the deltas are zero, so any weight serves.
    let rows = min(4u * k + LANES, vec4u(weights.rows - 1u));
    let at = origin + address(weights, 0u, unit / 4u) + rows * weights.quads;
    let lane = unit % 4u;
    return bitcast<vec4f>(vec4u(memory[at.x][lane], memory[at.y][lane], memory[at.z][lane], memory[at.w][lane]));
}

// Replaces `values` with values * weights^T, or going backward values * weights. Padding gets zeros.
fn multiply(weights: Matrix, is_backward: bool, thread: u32) {
    let unit = UNITS * thread;
    let down = div_ceil(weights.rows, 4u);
    let has_work = unit < 4u * select(down, weights.quads, is_backward);
    var first = mat4x4f();
    var second = mat4x4f();
    if has_work {
        for (var k = 0u; k < select(weights.quads, down, is_backward); k++) {
            first = add_units(first, 4u * k, weights_of(weights, is_backward, unit, k));
            if UNITS == 2u {
                second = add_units(second, 4u * k, weights_of(weights, is_backward, unit + 1u, k));
            }
        }
    }
    workgroupBarrier();
    if has_work {
        keep_sums(unit, first);
        if UNITS == 2u {
            keep_sums(unit + 1u, second);
        }
    }
    workgroupBarrier();
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    let tile = group.x;
    let rows = 4u * HEIGHT;
    let step = counter(args.batch.state, FINISHED);
    let seed = network_seed(args.batch.state);
    if tile == 0u && thread == 0u {
        set_counter(args.batch.state, UNDERWAY, step);
    }

    for (var job = thread; job < rows * (args.batch.inputs.quads + args.batch.targets.quads); job += WIDTH) {
        gather_quad(args.batch, step, rows * tile + job % rows, job / rows);
    }
    load_tile(args.batch.inputs, tile, thread);

    for (var index = 0u; index < args.depth.x; index++) {
        let layer = args.layers[index];
        multiply(layer.weights, false, thread);
        if thread < HEIGHT * layer.outputs.quads {
            keep_block(thread, finish_forward(layer, seed, step, HEIGHT * tile + thread % HEIGHT, thread / HEIGHT, block_of_sums(thread)));
        }
        workgroupBarrier();
    }

    storageBarrier();
    if thread < rows {
        accumulate_loss(args.loss, args.head, step, rows * tile + thread);
    }
    load_tile(args.head.deltas, tile, thread);

    for (var index = args.depth.x - 1u; index > 0u; index--) {
        let layer = args.layers[index];
        multiply(layer.weights, true, thread);
        if thread < HEIGHT * layer.inputs.quads {
            keep_block(thread, finish_backward(layer, HEIGHT * tile + thread % HEIGHT, thread / HEIGHT, block_of_sums(thread)));
        }
        workgroupBarrier();
    }
}
