// Digamma, trigamma and ln gamma for x > 0.
//
// Differences of these functions cancel in f32 at large x, so each comes as its leading terms plus
// a small remainder, and callers cancel the leading terms on paper. From SERIES_START up a remainder
// is its asymptotic series; below, the recurrence steps up six places first.

const SERIES_START = 6.0;
const HALF_LN_TAU = 0.9189385332046727;

fn step_up(x: vec4f) -> vec4f {
    return select(x, x + 6.0, x < vec4f(SERIES_START));
}

// digamma(x) - ln x
fn digamma_remainder(x: vec4f) -> vec4f {
    let r = 1.0 / step_up(x);
    let r2 = r * r;
    let series = -0.5 * r - r2 * (1.0 / 12.0 - r2 * (1.0 / 120.0 - r2 / 252.0));
    let steps = 1.0 / x + 1.0 / (x + 1.0) + 1.0 / (x + 2.0) + 1.0 / (x + 3.0) + 1.0 / (x + 4.0) + 1.0 / (x + 5.0);
    return select(series, series + log((x + 6.0) / x) - steps, x < vec4f(SERIES_START));
}

fn inverse_square(x: vec4f) -> vec4f {
    return 1.0 / (x * x);
}

// trigamma(x) - 1/x
fn trigamma_remainder(x: vec4f) -> vec4f {
    let r = 1.0 / step_up(x);
    let r2 = r * r;
    let series = r2 * (0.5 + r * (1.0 / 6.0 - r2 * (1.0 / 30.0 - r2 * (1.0 / 42.0 - r2 / 30.0))));
    let steps = inverse_square(x) + inverse_square(x + 1.0) + inverse_square(x + 2.0)
        + inverse_square(x + 3.0) + inverse_square(x + 4.0) + inverse_square(x + 5.0);
    return select(series, series + steps + r - 1.0 / x, x < vec4f(SERIES_START));
}

// ln gamma(x) - ((x - 1/2) ln x - x + ln(2 pi) / 2)
fn ln_gamma_remainder(x: vec4f) -> vec4f {
    let r = 1.0 / step_up(x);
    let r2 = r * r;
    let series = r * (1.0 / 12.0 - r2 * (1.0 / 360.0 - r2 / 1260.0));
    let low = min(x, vec4f(SERIES_START));
    let rising = (low + 1.0) * r * (low + 2.0) * r * (low + 3.0) * r * (low + 4.0) * r * (low + 5.0) * r;
    let steps = (low + 0.5) * log((low + 6.0) / low) - 6.0 - log(rising);
    return select(series, series + steps, x < vec4f(SERIES_START));
}

fn digamma(x: vec4f) -> vec4f {
    return log(x) + digamma_remainder(x);
}

fn trigamma(x: vec4f) -> vec4f {
    return 1.0 / x + trigamma_remainder(x);
}

fn ln_gamma(x: vec4f) -> vec4f {
    return (x - 0.5) * log(x) - x + HALF_LN_TAU + ln_gamma_remainder(x);
}

// ln(1 + x) for x >= 0. WGSL's `log` is only accurate to 2^-21 near 1, so small x take the series
// of 2 atanh(x / (2 + x)).
fn ln_1p(x: vec4f) -> vec4f {
    let s = x / (2.0 + x);
    let s2 = s * s;
    let series = 2.0 * s * (1.0 + s2 * (1.0 / 3.0 + s2 * (1.0 / 5.0 + s2 * (1.0 / 7.0 + s2 / 9.0))));
    return select(log(1.0 + x), series, x < vec4f(0.5));
}

fn softplus(z: vec4f) -> vec4f {
    return max(z, vec4f()) + ln_1p(exp(-abs(z)));
}

fn sigmoid(z: vec4f) -> vec4f {
    let e = exp(-abs(z));
    return select(e, vec4f(1.0), z >= vec4f()) / (1.0 + e);
}
