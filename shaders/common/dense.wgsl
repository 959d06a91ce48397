// A dense layer, and what follows its two products. The layered and the fused kernels share it.

struct Dense {
    inputs: Matrix,
    // [outputs][inputs], as in PyTorch.
    weights: Matrix,
    bias: Matrix,
    outputs: Matrix,
    input_deltas: Matrix,
    output_deltas: Matrix,
    relu: u32,
    // The share of outputs dropped.
    dropout: f32,
    // The slope of the layer before where its output is positive, or 0 if it has no ReLU.
    @size(8) input_slope: f32,
}

fn activate_quad(layer: Dense, key: u32, row: u32, quad: u32, sums: vec4f) -> vec4f {
    // Unlike `max`, `select` lets the NaN of a diverged network reach the loss.
    let values = select(sums, vec4f(), vec4(layer.relu != 0u) & (sums < vec4f()));
    if layer.dropout == 0.0 {
        return values;
    }
    let bits = derive(key, row * layer.outputs.quads + quad);
    let draws = (vec4u(bits) >> (8u * LANES)) & vec4u(255u);
    return select(values / (1.0 - layer.dropout), vec4f(), vec4f(draws) < vec4f(256.0 * layer.dropout));
}

// Bias, ReLU and dropout on block (i, j) of inputs * weights^T. Stores the outputs and returns them.
fn finish_forward(layer: Dense, seed: u32, step: u32, i: u32, j: u32, sums: mat4x4f) -> mat4x4f {
    let key = derive(derive(derive(seed, DROPOUT_STREAM), step), layer.weights.start);
    let bias = load_quad(layer.bias, 0u, j);
    let outputs = mat4x4f(
        activate_quad(layer, key, 4u * i, j, sums[0] + bias),
        activate_quad(layer, key, 4u * i + 1u, j, sums[1] + bias),
        activate_quad(layer, key, 4u * i + 2u, j, sums[2] + bias),
        activate_quad(layer, key, 4u * i + 3u, j, sums[3] + bias),
    );
    return store_activations(layer.outputs, i, j, outputs);
}

// The ReLU mask on block (i, j) of output_deltas * weights. Stores the deltas and returns them.
// A dropped unit's output is zero, so the same mask serves dropout.
fn finish_backward(layer: Dense, i: u32, j: u32, sums: mat4x4f) -> mat4x4f {
    var deltas = sums;
    if layer.input_slope != 0.0 {
        let inputs = load_activations(layer.inputs, i, j);
        deltas = mat4x4f(
            select(vec4f(), layer.input_slope * sums[0], inputs[0] > vec4f()),
            select(vec4f(), layer.input_slope * sums[1], inputs[1] > vec4f()),
            select(vec4f(), layer.input_slope * sums[2], inputs[2] > vec4f()),
            select(vec4f(), layer.input_slope * sums[3], inputs[3] > vec4f()),
        );
    }
    store_block(layer.input_deltas, i, j, deltas);
    return deltas;
}
