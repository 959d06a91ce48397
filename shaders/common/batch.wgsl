// Which rows a step trains on, and their inputs and targets.
//
// An epoch visits the network's window of rows in a fresh random order; its last batch is filled up
// from the start of that order. A stored row is its features followed by its targets as f32.

struct Batch {
    state: Matrix,
    inputs: Matrix,
    // A row's targets, then its quantile level if it draws one.
    targets: Matrix,
    // Rows held in `memory` in place of `data`, if it has any.
    ring: Matrix,
    features: u32,
    target_count: u32,
    storage: u32,
    levels: u32,
    image_width: u32,
    image_channels: u32,
    max_shift: u32,
}

const FLOATS = 0u;
const HALVES = 1u;
const BYTES = 2u;

const NO_LEVELS = 0u;
const UNIFORM_LEVELS = 1u;

struct Example {
    first_word: u32,
    level: f32,
    // In pixels: right, down.
    shift: vec2i,
}

fn feature_words(batch: Batch) -> u32 {
    return div_ceil(batch.features, 1u << batch.storage);
}

fn draw_example(batch: Batch, step: u32, slot: u32) -> Example {
    let window = load_bits(batch.state.start + WINDOW);
    let count = max(window.y, 1u);
    let steps_per_epoch = div_ceil(count, batch.inputs.rows);
    let position = ((step % steps_per_epoch) * batch.inputs.rows + slot) % count;
    let order = derive(derive(window.z, SHUFFLE_STREAM), step / steps_per_epoch);
    let row = (window.x + permute(position, count, order)) % max(window.w, 1u);
    let row_words = select(feature_words(batch) + batch.target_count, 4u * batch.ring.quads, batch.ring.rows > 0u);

    let key = derive(derive(derive(window.z, ROW_STREAM), step), slot);
    var level = unit_interval(key);
    if batch.levels != UNIFORM_LEVELS {
        // Smoothstep puts a fifth of the draws outside the central 95%.
        let u = 0.01 + 0.98 * level;
        level = u * u * (3.0 - 2.0 * u);
    }
    let shift = vec2u(derive(key, 0u), derive(key, 1u)) % (2u * batch.max_shift + 1u);
    return Example(row * row_words, level, vec2i(shift) - i32(batch.max_shift));
}

fn stored_word(batch: Batch, word: u32) -> u32 {
    if batch.ring.rows > 0u {
        return load_bits(batch.ring.start + word / 4u)[word % 4u];
    }
    return data[word];
}

fn stored_feature(batch: Batch, example: Example, column: u32) -> f32 {
    let word = stored_word(batch, example.first_word + (column >> batch.storage));
    switch batch.storage {
        case HALVES: { return unpack2x16float(word)[column % 2u]; }
        case BYTES: { return unpack4x8unorm(word)[column % 4u]; }
        default: { return bitcast<f32>(word); }
    }
}

fn input_value(batch: Batch, example: Example, column: u32) -> f32 {
    if column >= batch.features {
        if column > batch.features || batch.levels == NO_LEVELS {
            return 0.0;
        }
        let level = example.level;
        return select(0.5 * log(level / (1.0 - level)), 12.0 * (level - 0.5), batch.levels == UNIFORM_LEVELS);
    }
    if batch.max_shift == 0u {
        return stored_feature(batch, example, column);
    }
    // The border's pixels fill what a shift uncovers.
    let pixel = column / batch.image_channels;
    let size = vec2u(batch.image_width, batch.features / (batch.image_width * batch.image_channels));
    let place = vec2i(vec2u(pixel % size.x, pixel / size.x)) - example.shift;
    let source = vec2u(clamp(place, vec2i(), vec2i(size) - 1));
    let channel = column % batch.image_channels;
    return stored_feature(batch, example, (source.y * size.x + source.x) * batch.image_channels + channel);
}

// As bits, so that the NaN of a missing target survives.
fn target_bits(batch: Batch, example: Example, column: u32) -> u32 {
    if column < batch.target_count {
        return stored_word(batch, example.first_word + feature_words(batch) + column);
    }
    return select(0u, bitcast<u32>(example.level), column < batch.targets.columns);
}

// Fills one quad of a batch row, counting through the inputs' quads and then the targets'.
fn gather_quad(batch: Batch, step: u32, slot: u32, quad: u32) {
    if slot >= batch.inputs.rows || quad >= batch.inputs.quads + batch.targets.quads {
        return;
    }
    let example = draw_example(batch, step, slot);
    if quad < batch.inputs.quads {
        let c = 4u * quad;
        store(address(batch.inputs, slot, quad), vec4f(
            input_value(batch, example, c),
            input_value(batch, example, c + 1u),
            input_value(batch, example, c + 2u),
            input_value(batch, example, c + 3u),
        ));
    } else {
        let c = 4u * (quad - batch.inputs.quads);
        store_bits(address(batch.targets, slot, c / 4u), vec4u(
            target_bits(batch, example, c),
            target_bits(batch, example, c + 1u),
            target_bits(batch, example, c + 2u),
            target_bits(batch, example, c + 3u),
        ));
    }
}
