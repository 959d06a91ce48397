// Counter-based random numbers: a draw is a hash of what it is for, so no generator has state and
// both devices draw alike.

const SHUFFLE_STREAM = 0u;
const ROW_STREAM = 1u;
const DROPOUT_STREAM = 2u;

// Wellons's `lowbias32` constants.
fn hash(input: u32) -> u32 {
    var x = input;
    x = (x ^ (x >> 16u)) * 0x7feb352du;
    x = (x ^ (x >> 15u)) * 0x846ca68bu;
    return x ^ (x >> 16u);
}

fn derive(key: u32, counter: u32) -> u32 {
    return hash(key ^ hash(counter + 0x9e3779b9u));
}

// Uniform on (0, 1), exact in f32.
fn unit_interval(bits: u32) -> f32 {
    return (f32(bits >> 9u) + 0.5) / 8388608.0;
}

// Where a random permutation of 0..count sends `index`. Each round is a bijection on the enclosing
// power of two, so repeating until the value is in range is one on 0..count.
fn permute(index: u32, count: u32, key: u32) -> u32 {
    let bits = firstLeadingBit(max(count - 1u, 1u)) + 1u;
    let mask = 0xffffffffu >> (32u - bits);
    var x = index;
    loop {
        for (var round = 0u; round < 4u; round++) {
            let round_key = derive(key, round);
            x = ((x + (round_key >> 7u)) * (round_key | 1u)) & mask;
            x ^= x >> ((bits + 1u) / 2u);
        }
        if x < count {
            break;
        }
    }
    return x;
}
