// The median, the interval and the novelty, from one prediction a column.

const BLUE = vec3f(0.3, 0.6, 1.0);
const PALE_BLUE = vec3f(0.75, 0.9, 1.0);

// With one target, a QualmPrediction is four f32: median, lower, upper and novelty.
@group(0) @binding(0) var<storage, read> predictions: array<vec4f>;

fn prediction_at(x: f32) -> vec4f {
    let last = arrayLength(&predictions) - 1u;
    let place = saturate(x) * f32(last);
    return mix(predictions[u32(place)], predictions[min(u32(place) + 1u, last)], fract(place));
}

@fragment
fn shade(pixel: Pixel) -> @location(0) vec4f {
    let prediction = prediction_at(pixel.at.x);
    let height = pixel.at.y - prediction.xyz;
    // Dividing by the gradient gives pixels, so that lines keep their width on a slope.
    let above = height / sqrt(dpdx(height) * dpdx(height) + dpdy(height) * dpdy(height));
    let inside = saturate(0.5 + above.y) * saturate(0.5 - above.z);
    let edges = max(ink(above.y, 0.5), ink(above.z, 0.5));

    let band = mix(BACKGROUND, BLUE, max(0.3 * inside, 0.8 * edges));
    let colour = mix(band, PALE_BLUE, ink(above.x, 1.2));
    return vec4f(mark_novelty(colour, prediction.w, pixel), 1.0);
}
