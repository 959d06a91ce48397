
// A class's belief is its probability less uncertainty / QUALM_OUTPUTS.
struct QualmPrediction {
    probabilities: array<f32, QUALM_OUTPUTS>,
    // 1 for the classes in the conformal set, else 0.
    in_set: array<f32, QUALM_OUTPUTS>,
    uncertainty: f32,
    novelty: f32,
}

// QUALM_EVIDENCE is 0 for ReLU, 1 for softplus, 2 for exp, and 3 for softmax with no evidence.
fn qualm_alpha(logit: f32, peak: f32) -> f32 {
    switch QUALM_EVIDENCE {
        case 0u: { return 1.0 + max(logit, 0.0); }
        case 1u: { return 1.0 + max(logit, 0.0) + log(1.0 + exp(-abs(logit))); }
        case 2u: { return 1.0 + exp(min(logit, 20.0)); }
        default: { return exp(logit - peak); }
    }
}

// A class has one quad: the scale of its logit, and the least probability that puts it in the set.
fn qualm_predict(inputs: QualmInputs) -> QualmPrediction {
    let features = qualm_encode(inputs);
    var outputs = qualm_outputs(features);
    var logits = array<f32, QUALM_OUTPUTS>();
    var best = 0u;
    for (var k = 0u; k < QUALM_OUTPUTS; k++) {
        logits[k] = qualm_weights[QUALM_CALIBRATION + k].x * outputs[k / 4u][k % 4u];
        best = select(best, k, logits[k] > logits[best]);
    }
    // Plain arrays: DX12's older compiler cannot store into a struct's array by a variable index.
    var probabilities = array<f32, QUALM_OUTPUTS>();
    var in_set = array<f32, QUALM_OUTPUTS>();
    var strength = 0.0;
    for (var k = 0u; k < QUALM_OUTPUTS; k++) {
        probabilities[k] = qualm_alpha(logits[k], logits[best]);
        strength += probabilities[k];
    }
    for (var k = 0u; k < QUALM_OUTPUTS; k++) {
        probabilities[k] /= strength;
        in_set[k] = f32(k == best || probabilities[k] >= qualm_weights[QUALM_CALIBRATION + k].y);
    }
    let uncertainty = select(f32(QUALM_OUTPUTS) / strength, 1.0 - 1.0 / strength, QUALM_EVIDENCE == 3u);
    return QualmPrediction(probabilities, in_set, uncertainty, qualm_novelty(features));
}
