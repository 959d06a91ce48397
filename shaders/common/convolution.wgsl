// A convolution with ReLU and 2 x 2 max pooling, as products whose operands are never laid out.
//
// An image is one matrix row, [y][x][channel]; a filter is one row of weights in the same order.
// A *window* is the four convolved pixels under one pooled pixel, counted across the whole batch.
// It makes one block of the tile core, so pooling is a maximum over the block's rows.

struct Convolution {
    inputs: Matrix,
    weights: Matrix,
    bias: Matrix,
    // Pooled, with the filters padded to whole quads.
    outputs: Matrix,
    // Which pixel of its window each output came from.
    winners: Matrix,
    // With the channels padded to whole quads.
    input_deltas: Matrix,
    output_deltas: Matrix,
    height: u32,
    width: u32,
    channels: u32,
    size: u32,
    // Whether the inputs came from a ReLU.
    mask_inputs: u32,
}

fn pooled_size(c: Convolution) -> vec2u {
    return (vec2u(c.width, c.height) + 1u - c.size) / 2u;
}

fn window_count(c: Convolution) -> u32 {
    return c.inputs.rows * pooled_size(c).x * pooled_size(c).y;
}

fn scalar_at(m: Matrix, index: u32) -> f32 {
    return bitcast<f32>(memory[origin + m.start + index / 4u][index % 4u]);
}

fn scalars_at(m: Matrix, indices: vec4u, wanted: vec4<bool>) -> vec4f {
    let i = select(vec4u(), indices, wanted);
    return select(vec4f(), vec4f(scalar_at(m, i.x), scalar_at(m, i.y), scalar_at(m, i.z), scalar_at(m, i.w)), wanted);
}

// One quad of the patch whose first value is scalar `corner` of the inputs.
fn patch_quad(c: Convolution, corner: u32, quad: u32) -> vec4f {
    let run = c.size * c.channels;
    let columns = 4u * quad + LANES;
    let indices = corner + (columns / run) * c.width * c.channels + columns % run;
    if c.channels % 4u == 0u {
        return load(c.inputs.start + indices.x / 4u);
    }
    return scalars_at(c.inputs, indices, real_lanes(c.weights, quad));
}

// One quad of each of a window's four patches.
fn window_patches(c: Convolution, window: u32, quad: u32) -> mat4x4f {
    if window >= window_count(c) || quad >= c.weights.quads {
        return mat4x4f();
    }
    let pooled = pooled_size(c);
    let image = window / (pooled.x * pooled.y);
    let place = 2u * vec2u(window % pooled.x, (window / pooled.x) % pooled.y);
    let line = c.width * c.channels;
    let corner = 4u * image * c.inputs.quads + place.y * line + place.x * c.channels;
    return mat4x4f(
        patch_quad(c, corner, quad),
        patch_quad(c, corner + c.channels, quad),
        patch_quad(c, corner + line, quad),
        patch_quad(c, corner + line + c.channels, quad),
    );
}

// Pooling's gradient: the deltas of four filters at one pixel (0 to 3) of a window.
fn unpooled_deltas(c: Convolution, window: u32, pixel: u32, quad: u32) -> vec4f {
    if window >= window_count(c) || quad >= c.bias.quads {
        return vec4f();
    }
    let offset = window * c.bias.quads + quad;
    return select(vec4f(), load(c.output_deltas.start + offset), load(c.winners.start + offset) == vec4f(f32(pixel)));
}
