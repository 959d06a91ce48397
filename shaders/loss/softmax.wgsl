// Softmax cross-entropy against the label in the first target column.
//   loss = ln sum exp(z) - z[label]      gradient = softmax(z) - onehot(label)

struct Loss {
    unused: vec4u,
}

fn masked_logits(head: Head, row: u32, quad: u32) -> vec4f {
    return select(vec4f(-1e30), load(address(head.outputs, row, quad)), real_lanes(head.outputs, quad));
}

fn row_loss(loss: Loss, head: Head, step: u32, row: u32) -> f32 {
    let label = label_at(head, row);
    if label >= head.outputs.columns {
        return no_loss(head, row);
    }
    var peaks = vec4f(-1e30);
    for (var quad = 0u; quad < head.outputs.quads; quad++) {
        peaks = max(peaks, masked_logits(head, row, quad));
    }
    let peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    var total = 0.0;
    for (var quad = 0u; quad < head.outputs.quads; quad++) {
        total += sum(exp(masked_logits(head, row, quad) - peak));
    }
    for (var quad = 0u; quad < head.outputs.quads; quad++) {
        let probabilities = exp(masked_logits(head, row, quad) - peak) / total;
        store_deltas(head, row, quad, probabilities - vec4f(4u * quad + LANES == vec4u(label)));
    }
    return log(total) + (peak - masked_logits(head, row, label / 4u)[label % 4u]);
}
