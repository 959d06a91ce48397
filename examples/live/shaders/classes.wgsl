// Belief and uncertainty, from a call of the exported model in every pixel.

const CLASS_COLOURS = array(vec3f(0.8, 0.3, 0.26), vec3f(0.1, 0.58, 0.44), vec3f(0.2, 0.42, 0.84));

@fragment
fn shade(pixel: Pixel) -> @location(0) vec4f {
    var prediction = qualm_predict(array(pixel.at.x, pixel.at.y));
    // The beliefs and the uncertainty sum to 1, so they can mix colours.
    var colour = prediction.uncertainty * BACKGROUND;
    for (var k = 0u; k < QUALM_OUTPUTS; k++) {
        let belief = prediction.probabilities[k] - prediction.uncertainty / f32(QUALM_OUTPUTS);
        colour += belief * CLASS_COLOURS[k];
    }
    return vec4f(mark_novelty(colour, prediction.novelty, pixel), 1.0);
}
