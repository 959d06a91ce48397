// What both tabs share: one triangle that covers the canvas, and the look of novelty.

const BACKGROUND = vec3f(0.055, 0.063, 0.09);
const AMBER = vec3f(1.0, 0.75, 0.3);
const HATCH_PIXELS = 14.0;

struct Pixel {
    @builtin(position) screen: vec4f,
    // In the unit square, with y upwards.
    @location(0) at: vec2f,
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> Pixel {
    let at = 2.0 * vec2f(f32(corner % 2u), f32(corner / 2u));
    return Pixel(vec4f(2.0 * at - 1.0, 0.0, 1.0), at);
}

// How much of a pixel lies within `radius` of a line that is `offset` away, both in pixels.
fn ink(offset: f32, radius: f32) -> f32 {
    return saturate(radius + 0.5 - abs(offset));
}

// Dims and hatches where the novelty is above 1.
fn mark_novelty(colour: vec3f, novelty: f32, pixel: Pixel) -> vec3f {
    let stripe = (fract((pixel.screen.x + pixel.screen.y) / HATCH_PIXELS) - 0.5) * HATCH_PIXELS;
    let marked = mix(mix(colour, BACKGROUND, 0.55), AMBER, 0.03 + 0.17 * ink(stripe, 0.7));
    return mix(colour, marked, smoothstep(0.9, 1.1, novelty));
}
