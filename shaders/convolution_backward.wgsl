// input_deltas[pixel][channel] = sum over taps and filters of
//     unpooled_deltas[pixel - tap][filter] * weights[filter][tap][channel], where inputs > 0
// On the tile core: rows are input pixels across the batch, columns are channels, and the reduction
// runs over taps and, within a tap, filters.

alias Args = Convolution;

fn deltas_under_tap(pixel: u32, tap: u32, quad: u32) -> vec4f {
    let pooled = pooled_size(args);
    // Left of or above the image, this wraps around and so is out of range too.
    let place = vec2u(pixel % args.width, (pixel / args.width) % args.height) - vec2u(tap % args.size, tap / args.size);
    if any(place >= 2u * pooled) {
        return vec4f();
    }
    let image = pixel / (args.width * args.height);
    let window = (image * pooled.y + place.y / 2u) * pooled.x + place.x / 2u;
    return unpooled_deltas(args, window, 2u * (place.y % 2u) + place.x % 2u, quad);
}

fn load_a(i: u32, k: u32) -> mat4x4f {
    let tap = k / args.bias.quads;
    let quad = k % args.bias.quads;
    return transpose(mat4x4f(
        deltas_under_tap(4u * i, tap, quad),
        deltas_under_tap(4u * i + 1u, tap, quad),
        deltas_under_tap(4u * i + 2u, tap, quad),
        deltas_under_tap(4u * i + 3u, tap, quad),
    ));
}

fn tap_weights(row: u32, tap: u32, quad: u32) -> vec4f {
    if args.channels % 4u == 0u {
        return load_quad(args.weights, row, tap * (args.channels / 4u) + quad);
    }
    let channels = 4u * quad + LANES;
    let wanted = (channels < vec4u(args.channels)) & vec4(row < args.weights.rows);
    return scalars_at(args.weights, 4u * row * args.weights.quads + tap * args.channels + channels, wanted);
}

fn load_b(k: u32, j: u32) -> mat4x4f {
    let tap = k / args.bias.quads;
    let row = 4u * (k % args.bias.quads);
    return mat4x4f(
        tap_weights(row, tap, j),
        tap_weights(row + 1u, tap, j),
        tap_weights(row + 2u, tap, j),
        tap_weights(row + 3u, tap, j),
    );
}

fn store_pixel(pixel: u32, quad: u32, deltas: vec4f) {
    let channel_quads = div_ceil(args.channels, 4u);
    if pixel >= args.inputs.rows * args.width * args.height || quad >= channel_quads {
        return;
    }
    let offset = pixel * channel_quads + quad;
    var masked = deltas;
    if args.mask_inputs != 0u {
        masked = select(vec4f(), deltas, load(args.inputs.start + offset) > vec4f());
    }
    store(args.input_deltas.start + offset, masked);
}

fn store_c(i: u32, j: u32, c: mat4x4f, a_sums: vec4f) {
    store_pixel(4u * i, j, c[0]);
    store_pixel(4u * i + 1u, j, c[1]);
    store_pixel(4u * i + 2u, j, c[2]);
    store_pixel(4u * i + 3u, j, c[3]);
}

@compute @workgroup_size(TILE_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    multiply_tile(group.xy, thread, 0u, args.size * args.size * args.bias.quads);
}
