// The certificates' loss and orthonormality penalty, as deltas, from one product.
//
// `stacked` is the batch X with the k certificates W below it, so stacked * W^T is X W^T above the
// Gram matrix W W^T. The deltas are
//   above   loss'(X W^T + b) / (batch k)        below   4 lambda (W W^T - I) / k^2
// and deltas^T * stacked is the whole gradient by W, the penalty's included.
//
// On the tile core: rows are those of `stacked`, columns the certificates.

struct Args {
    stacked: Matrix,
    weights: Matrix,
    bias: Matrix,
    deltas: Matrix,
    // Each entry's share of the loss (above) or the penalty (below).
    terms: Matrix,
    batch_rows: u32,
    cross_entropy: u32,
    penalty_weight: f32,
}

fn load_a(i: u32, k: u32) -> mat4x4f {
    return transpose(load_block(args.stacked, i, k));
}

fn load_b(k: u32, j: u32) -> mat4x4f {
    return transpose(load_block(args.weights, j, k));
}

fn store_row(row: u32, quad: u32, products: vec4f) {
    let k = f32(args.weights.rows);
    var scale = 1.0 / (f32(args.batch_rows) * k);
    let values = products + load_quad(args.bias, 0u, quad);
    var term = values * values;
    var slope = 2.0 * values;
    if row >= args.batch_rows {
        let excess = products - vec4f(4u * quad + LANES == vec4u(row - args.batch_rows));
        scale = args.penalty_weight / (k * k);
        term = excess * excess;
        slope = 4.0 * excess;
    } else if args.cross_entropy != 0u {
        term = softplus(values);
        slope = sigmoid(values);
    }
    let real = real_lanes(args.deltas, quad);
    store_quad(args.deltas, row, quad, select(vec4f(), scale * slope, real));
    store_quad(args.terms, row, quad, select(vec4f(), scale * term, real));
}

fn store_c(i: u32, j: u32, c: mat4x4f, a_sums: vec4f) {
    store_row(4u * i, j, c[0]);
    store_row(4u * i + 1u, j, c[1]);
    store_row(4u * i + 2u, j, c[2]);
    store_row(4u * i + 3u, j, c[3]);
}

@compute @workgroup_size(TILE_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    multiply_tile(group.xy, thread, 0u, args.stacked.quads);
}
