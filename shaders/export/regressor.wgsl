
// For each target, the median and the ends of the calibrated interval; then the novelty.
struct QualmPrediction {
    median: array<f32, QUALM_OUTPUTS>,
    lower: array<f32, QUALM_OUTPUTS>,
    upper: array<f32, QUALM_OUTPUTS>,
    novelty: f32,
}

fn qualm_at_level(features: QualmValues, level_input: f32) -> QualmValues {
    var values = features;
    qualm_put(&values, QUALM_FEATURES, level_input);
    return values;
}

// A target has two quads: centre, spread and bend; then floor, ceiling, and its reach below and above.
fn qualm_to_target(index: u32, output: f32) -> f32 {
    let scale = qualm_weights[QUALM_CALIBRATION + 2u * index];
    let bounds = qualm_weights[QUALM_CALIBRATION + 2u * index + 1u];
    let bent = sinh(clamp(scale.z * output, -60.0, 60.0)) / max(scale.z, 1e-30);
    let value = scale.x + scale.y * select(output, bent, scale.z > 0.0);
    return clamp(value, bounds.x, bounds.y);
}

// How far each target's interval reaches from the median on one side (-1 or 1). A running maximum
// over the knots keeps quantiles from crossing, and lines join the knots.
fn qualm_reach(features: QualmValues, median: ptr<function, QualmOutputs>, side: f32) -> array<f32, QUALM_OUTPUTS> {
    var reached = array<f32, QUALM_OUTPUTS>();
    var distances = array<f32, QUALM_OUTPUTS>();
    var inner = 0.0;
    for (var knot = 0u; knot < QUALM_KNOT_COUNT; knot++) {
        // Its position, and the network's input there.
        let outer = QUALM_KNOTS[knot];
        var outputs = qualm_outputs(qualm_at_level(features, side * outer.y));
        for (var t = 0u; t < QUALM_OUTPUTS; t++) {
            let bounds = qualm_weights[QUALM_CALIBRATION + 2u * t + 1u];
            let reach = select(bounds.z, bounds.w, side > 0.0);
            let farther = max(side * (outputs[t / 4u] - (*median)[t / 4u])[t % 4u], distances[t] + 1e-6);
            if reach > outer.x {
                reached[t] = farther * reach / outer.x;
            } else if reach >= inner {
                reached[t] = mix(distances[t], farther, (reach - inner) / (outer.x - inner));
            }
            distances[t] = farther;
        }
        inner = outer.x;
    }
    return reached;
}

fn qualm_predict(inputs: QualmInputs) -> QualmPrediction {
    // The input for the median is zero, as the encoding leaves it.
    let features = qualm_encode(inputs);
    var median = qualm_outputs(features);
    var below = qualm_reach(features, &median, -1.0);
    var above = qualm_reach(features, &median, 1.0);
    // Plain arrays: DX12's older compiler cannot store into a struct's array by a variable index.
    var middles = array<f32, QUALM_OUTPUTS>();
    for (var t = 0u; t < QUALM_OUTPUTS; t++) {
        let middle = median[t / 4u][t % 4u];
        middles[t] = qualm_to_target(t, middle);
        below[t] = qualm_to_target(t, middle - below[t]);
        above[t] = qualm_to_target(t, middle + above[t]);
    }
    return QualmPrediction(middles, below, above, qualm_novelty(features));
}
