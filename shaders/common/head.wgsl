// The contract of a loss. A file in loss/ defines
//   struct Loss                                    its settings, in 16 bytes
//   fn row_loss(loss, head, step, row) -> f32      one row's loss; it stores the row's deltas,
//                                                  the gradient by the outputs times `head.scale`

struct Head {
    outputs: Matrix,
    targets: Matrix,
    deltas: Matrix,
    // Per batch row, the sum of its scaled losses since the host last cleared them.
    losses: Matrix,
    @size(16) scale: f32,
}

fn target_at(head: Head, row: u32, column: u32) -> f32 {
    return load(address(head.targets, row, column / 4u))[column % 4u];
}

fn store_deltas(head: Head, row: u32, quad: u32, gradient: vec4f) {
    store(address(head.deltas, row, quad), select(vec4f(), head.scale * gradient, real_lanes(head.deltas, quad)));
}

// A row's class, or one that is out of range if its first target is negative or not finite.
fn label_at(head: Head, row: u32) -> u32 {
    let bits = load_bits(address(head.targets, row, 0u));
    return select(0xffffffffu, u32(bitcast<f32>(bits.x)), is_finite(bits).x && bitcast<f32>(bits.x) >= 0.0);
}

// For a row with nothing to learn from.
fn no_loss(head: Head, row: u32) -> f32 {
    for (var quad = 0u; quad < head.deltas.quads; quad++) {
        store_deltas(head, row, quad, vec4f());
    }
    return 0.0;
}

fn accumulate_loss(loss: Loss, head: Head, step: u32, row: u32) {
    if row < head.outputs.rows {
        let quad = address(head.losses, row, 0u);
        store(quad, load(quad) + vec4f(head.scale * row_loss(loss, head, step, row), 0.0, 0.0, 0.0));
    }
}
