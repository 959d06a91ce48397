// Blocks of a layer's inputs or outputs, which may be stored as f16. Sums stay f32.
//
// An f16 matrix has the top bit of `start` set. Each of its words holds one column of two rows, so a
// block is two whole quads that belong to one thread. This needs no device feature.

// Without it, the tests for the bit compile away.
override SOME_ARE_HALF: bool = false;

const HALF_BIT = 0x80000000u;
const LARGEST_HALF = 65504.0;

fn is_half(m: Matrix) -> bool {
    return SOME_ARE_HALF && m.start >= HALF_BIT;
}

fn load_pair(m: Matrix, pair: u32, quad: u32) -> mat2x4f {
    let inside = 2u * pair < m.rows && quad < m.quads;
    let words = select(vec4u(), load_bits(select(0u, address(m, pair, quad) - HALF_BIT, inside)), inside);
    return transpose(mat4x2f(
        unpack2x16float(words.x),
        unpack2x16float(words.y),
        unpack2x16float(words.z),
        unpack2x16float(words.w),
    ));
}

fn store_pair(m: Matrix, pair: u32, quad: u32, upper: vec4f, lower: vec4f) {
    if 2u * pair < m.rows && quad < m.quads {
        let columns = transpose(mat2x4f(upper, select(vec4f(), lower, 2u * pair + 1u < m.rows)));
        store_bits(address(m, pair, quad) - HALF_BIT, vec4u(
            pack2x16float(columns[0]),
            pack2x16float(columns[1]),
            pack2x16float(columns[2]),
            pack2x16float(columns[3]),
        ));
    }
}

// To the nearest of 11 significant bits, ties to even. `pack2x16float` may round either way.
// What is not finite stays so, for the loss to show that the network has diverged.
fn round_to_half(values: vec4f) -> vec4f {
    let bits = bitcast<vec4u>(clamp(values, vec4f(-LARGEST_HALF), vec4f(LARGEST_HALF)));
    let rounded = (bits + 0xfffu + ((bits >> vec4u(13u)) & vec4u(1u))) & vec4u(0xffffe000u);
    return select(values, bitcast<vec4f>(rounded), is_finite(bitcast<vec4u>(values)));
}

fn load_activations(m: Matrix, i: u32, j: u32) -> mat4x4f {
    if !is_half(m) {
        return load_block(m, i, j);
    }
    let upper = load_pair(m, 2u * i, j);
    let lower = load_pair(m, 2u * i + 1u, j);
    return mat4x4f(upper[0], upper[1], lower[0], lower[1]);
}

// Returns the block as it was rounded.
fn store_activations(m: Matrix, i: u32, j: u32, block: mat4x4f) -> mat4x4f {
    if !is_half(m) {
        store_block(m, i, j, block);
        return block;
    }
    let rounded = mat4x4f(round_to_half(block[0]), round_to_half(block[1]), round_to_half(block[2]), round_to_half(block[3]));
    store_pair(m, 2u * i, j, rounded[0], rounded[1]);
    store_pair(m, 2u * i + 1u, j, rounded[2], rounded[3]);
    return rounded;
}
