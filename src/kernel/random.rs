//! The twin of `shaders/common/random.wgsl`.

pub const SHUFFLE_STREAM: u32 = 0;
pub const ROW_STREAM: u32 = 1;
pub const DROPOUT_STREAM: u32 = 2;

#[inline(always)]
pub fn hash(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
    let x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
    x ^ (x >> 16)
}

#[inline(always)]
pub fn derive(key: u32, counter: u32) -> u32 {
    hash(key ^ hash(counter.wrapping_add(0x9e37_79b9)))
}

/// Uniform on (0, 1), exact in f32.
pub fn unit_interval(bits: u32) -> f32 {
    ((bits >> 9) as f32 + 0.5) / 8_388_608.0
}

/// An endless run of uniform draws on (0, 1).
pub fn uniforms(key: u32) -> impl Iterator<Item = f32> {
    (0..=u32::MAX).cycle().map(move |counter| unit_interval(derive(key, counter)))
}

/// A random permutation of `0..count`, as a function.
pub fn permutation(count: u32, key: u32) -> impl Fn(u32) -> u32 {
    let bits = count.saturating_sub(1).max(1).ilog2() + 1;
    let mask = u32::MAX >> (32 - bits);
    let round_keys = [0, 1, 2, 3].map(|round| derive(key, round));
    move |mut x| loop {
        for round_key in round_keys {
            x = x.wrapping_add(round_key >> 7).wrapping_mul(round_key | 1) & mask;
            x ^= x >> bits.div_ceil(2);
        }
        if x < count {
            return x;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permutations_visit_every_index_once() {
        for count in (1..70).chain([255, 256, 257, 10_007]) {
            let mut visited: Vec<u32> = (0..count).map(permutation(count, derive(7, count))).collect();
            visited.sort_unstable();
            assert!(visited.into_iter().eq(0..count));
        }
    }

    #[test]
    fn permutations_send_an_index_anywhere_equally_often() {
        let mut counts = [0; 100];
        for key in 0..100_000 {
            counts[permutation(100, derive(1, key))(3) as usize] += 1;
        }
        assert!(counts.iter().all(|count| (850..1150).contains(count)), "{counts:?}");
    }
}
