// The pinball loss at each row's own level tau, summed over the targets that are not missing.
//   d = output - target      slope = [d >= 0] - tau      loss = slope d      gradient = slope
// A row is weighted by (4 tau (1 - tau))^-tail_weight, since the tails' gradients are faint.

struct Loss {
    @size(16) tail_weight: f32,
}

fn row_loss(loss: Loss, head: Head, step: u32, row: u32) -> f32 {
    let level = target_at(head, row, head.outputs.columns);
    let weight = pow(4.0 * level * (1.0 - level), -loss.tail_weight);
    var total = 0.0;
    for (var quad = 0u; quad < head.outputs.quads; quad++) {
        let bits = load_bits(address(head.targets, row, quad));
        let counts = is_finite(bits) & real_lanes(head.outputs, quad);
        let excess = load(address(head.outputs, row, quad)) - bitcast<vec4f>(select(vec4u(), bits, counts));
        let slope = select(vec4f(), weight * (vec4f(excess >= vec4f()) - level), counts);
        store_deltas(head, row, quad, slope);
        total += sum(slope * excess);
    }
    return total;
}
