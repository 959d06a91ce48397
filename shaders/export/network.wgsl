
// The networks and their certificates. `qualm_weights` is read in quads, and a layer is its rows of
// weights, each padded to whole quads, followed by its bias.

// A row's raw inputs, in the order that the model was fitted on.
alias QualmInputs = array<f32, QUALM_INPUTS>;
alias QualmValues = array<vec4f, QUALM_WIDEST_QUADS>;
alias QualmOutputs = array<vec4f, (QUALM_OUTPUTS + 3u) / 4u>;

const QUALM_LANES = vec4u(0u, 1u, 2u, 3u);

fn qualm_put(values: ptr<function, QualmValues>, index: u32, value: f32) {
    (*values)[index / 4u] = select((*values)[index / 4u], vec4f(value), QUALM_LANES == vec4u(index % 4u));
}

// The scaled inputs, and then the ramps between their quantiles.
fn qualm_encode(inputs: QualmInputs) -> QualmValues {
    var raw = inputs;
    var values = QualmValues();
    for (var column = 0u; column < QUALM_INPUTS; column++) {
        let scaling = qualm_weights[column];
        qualm_put(&values, column, clamp((raw[column] - scaling.x) * scaling.y, -1e4, 1e4));
    }
    for (var index = QUALM_INPUTS; index < QUALM_FEATURES; index++) {
        let ramp = qualm_weights[index];
        let column = u32(ramp.x);
        qualm_put(&values, index, clamp((values[column / 4u][column % 4u] - ramp.y) * ramp.z - 1.0, -1.0, 1.0));
    }
    return values;
}

// Four units of a layer. `layer` is its first quad, its units and its inputs' quads.
fn qualm_units(layer: vec3u, quad: u32, values: ptr<function, QualmValues>) -> vec4f {
    let units = 4u * quad + QUALM_LANES;
    let rows = layer.x + min(units, vec4u(layer.y - 1u)) * layer.z;
    var sums = qualm_weights[layer.x + layer.y * layer.z + quad];
    for (var k = 0u; k < layer.z; k++) {
        let block = mat4x4f(qualm_weights[rows.x + k], qualm_weights[rows.y + k], qualm_weights[rows.z + k], qualm_weights[rows.w + k]);
        sums += (*values)[k] * block;
    }
    return select(vec4f(), sums, units < vec4u(layer.y));
}

fn qualm_layer(network: u32, index: u32, values: ptr<function, QualmValues>) {
    let layer = QUALM_LAYERS[index] + vec3u(network, 0u, 0u);
    var next = QualmValues();
    for (var quad = 0u; 4u * quad < layer.y; quad++) {
        let sums = qualm_units(layer, quad, values);
        next[quad] = select(max(sums, vec4f()), sums, index + 1u == QUALM_DEPTH);
    }
    *values = next;
}

// The mean of the networks' outputs.
fn qualm_outputs(features: QualmValues) -> QualmOutputs {
    var mean = QualmOutputs();
    for (var member = 0u; member < QUALM_NETWORKS; member++) {
        var values = features;
        for (var index = 0u; index < QUALM_DEPTH; index++) {
            qualm_layer(QUALM_FIRST_NETWORK + member * QUALM_NETWORK_QUADS, index, &values);
        }
        for (var quad = 0u; 4u * quad < QUALM_OUTPUTS; quad++) {
            mean[quad] += values[quad] / f32(QUALM_NETWORKS);
        }
    }
    return mean;
}

// Positive, and above 1 where a row is unlike the training data. The certificates read their own
// copy of the first network, so that they stay true while the networks above go on training.
fn qualm_novelty(features: QualmValues) -> f32 {
    var values = features;
    var depth = 0u;
    var excess = -1e30;
    for (var index = 0u; index < QUALM_DETECTORS; index++) {
        let certificates = QUALM_CERTIFICATES[index];
        for (; depth < certificates.w; depth++) {
            qualm_layer(QUALM_CERTIFIED_NETWORK, depth, &values);
        }
        var squares = vec2f();
        for (var quad = 0u; 4u * quad < certificates.y; quad++) {
            let sums = qualm_units(certificates.xyz, quad, &values);
            squares.x += dot(sums, sums);
        }
        for (var quad = 0u; quad < certificates.z; quad++) {
            squares.y += dot(values[quad], values[quad]);
        }
        // Its edge, its spread, and one over the features' count if the score is relative to them.
        let scale = qualm_weights[QUALM_FEATURES + index];
        let score = (squares.x / f32(certificates.y) + 1e-12) / select(1.0, squares.y * scale.z + 1e-12, scale.z > 0.0);
        excess = max(excess, (log(score) - scale.x) / scale.y);
    }
    return select(1.0 + excess, exp(excess), excess < 0.0);
}
