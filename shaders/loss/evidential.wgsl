// The evidential losses on a Dirichlet with alpha = evidence(z) + 1, plus an annealed KL term.
//
// With a the true class's alpha, S the sum of all and R = S - a summed on its own:
//   likelihood   ln(1 + R/a)
//   digamma      digamma(S) - digamma(a)
//   hinged       digamma + max(-z, 0), where z is the true class's logit
//   squared      sum (y - p)^2 + p (1 - p) / (S + 1), where p = alpha / S
//   KL           from the Dirichlet without the true class's evidence to the flat one

struct Loss {
    risk: u32,
    evidence: u32,
    kl_weight: f32,
    annealing_steps: u32,
}

const LIKELIHOOD = 0u;
const DIGAMMA = 1u;
const HINGED_DIGAMMA = 3u;

const RELU = 0u;
const SOFTPLUS = 1u;

// Keeps exp evidence below 2^30. The slope is not cut off there, so a wrong logit still comes down.
const MAX_LOGIT = 20.0;

fn evidence(loss: Loss, z: vec4f) -> vec4f {
    switch loss.evidence {
        case RELU: { return max(z, vec4f()); }
        case SOFTPLUS: { return softplus(z); }
        default: { return exp(min(z, vec4f(MAX_LOGIT))); }
    }
}

fn evidence_slope(loss: Loss, z: vec4f) -> vec4f {
    switch loss.evidence {
        case RELU: { return vec4f(z > vec4f()); }
        case SOFTPLUS: { return sigmoid(z); }
        default: { return evidence(loss, z); }
    }
}

// The KL term is sum h(alpha, 1) - h(S, K), where
// h(x, c) = (x - c)(digamma(x) - 1) - ln gamma(x) + ln gamma(c), here with x = c + e.
fn kl_part(e: vec4f, c: f32) -> vec4f {
    return (0.5 - c) * ln_1p(e / c) + e * digamma_remainder(c + e)
        - ln_gamma_remainder(c + e) + ln_gamma_remainder(vec4f(c));
}

fn kl_part_slope(e: vec4f, c: f32) -> vec4f {
    return e * trigamma_remainder(c + e) - c / (c + e);
}

// A risk's value, and its gradient by alpha: `by_true` for the true class, else by_other + growth alpha.
struct Risk {
    value: f32,
    by_true: f32,
    by_other: f32,
    growth: f32,
}

fn bayes_risk(loss: Loss, a: f32, rest: f32, rest_squares: f32) -> Risk {
    let s = a + rest;
    let miss = rest / s;
    var risk = Risk(ln_1p(vec4f(rest / a)).x, -miss / a, 1.0 / s, 0.0);
    if loss.risk == DIGAMMA || loss.risk == HINGED_DIGAMMA {
        let first = digamma_remainder(vec4f(s, a, s, a));
        let second = trigamma_remainder(vec4f(s, a, s, a));
        risk.value += first.x - first.y;
        risk.by_true += second.x - second.y;
        risk.by_other += second.x;
    } else if loss.risk != LIKELIHOOD {
        let hit = a / s;
        let others = rest_squares / (s * s);
        let variance = (miss * (1.0 + hit) - others) / (s + 1.0);
        risk.value = miss * miss + others + variance;
        risk.by_true = -2.0 * miss / s + (2.0 * (hit * miss - others) - variance) / (s + 1.0);
        risk.by_other = 2.0 * hit * (miss + 1.0 / s) / (s + 1.0) - (2.0 * others + variance) / (s + 1.0);
        risk.growth = 2.0 / (s * (s + 1.0));
    }
    return risk;
}

fn row_loss(loss: Loss, head: Head, step: u32, row: u32) -> f32 {
    let label = label_at(head, row);
    if label >= head.outputs.columns {
        return no_loss(head, row);
    }
    let classes = f32(head.outputs.columns);
    let kl_weight = loss.kl_weight * min(f32(step + 1u) / f32(loss.annealing_steps + 1u), 1.0);

    var misleading = 0.0;
    var rest_squares = 0.0;
    var kl = 0.0;
    // Zero, unless a logit is NaN, which `min` and `max` would hide.
    var poison = 0.0;
    for (var quad = 0u; quad < head.outputs.quads; quad++) {
        let bits = load_bits(address(head.outputs, row, quad));
        let other = real_lanes(head.outputs, quad) & (4u * quad + LANES != vec4u(label));
        let e = select(vec4f(), evidence(loss, bitcast<vec4f>(bits)), other);
        misleading += sum(e);
        rest_squares += sum(select(vec4f(), (e + 1.0) * (e + 1.0), other));
        kl += sum(select(vec4f(), kl_part(e, 1.0), other));
        poison += sum(bitcast<vec4f>(select(bits, vec4u(), is_finite(bits))));
    }
    kl -= kl_part(vec4f(misleading), classes).x;
    let kl_slope_of_sum = kl_part_slope(vec4f(misleading), classes).x;
    let true_logit = load(address(head.outputs, row, label / 4u))[label % 4u];
    let hinge = select(0.0, max(-true_logit, 0.0), loss.risk == HINGED_DIGAMMA);
    let a = evidence(loss, vec4f(true_logit)).x + 1.0;
    let risk = bayes_risk(loss, a, misleading + classes - 1.0, rest_squares);

    for (var quad = 0u; quad < head.outputs.quads; quad++) {
        let z = load(address(head.outputs, row, quad));
        let e = evidence(loss, z);
        let by_other = risk.by_other + risk.growth * (e + 1.0) + kl_weight * (kl_part_slope(e, 1.0) - kl_slope_of_sum);
        let is_true = 4u * quad + LANES == vec4u(label);
        let by_alpha = select(by_other, vec4f(risk.by_true), is_true);
        store_deltas(head, row, quad, by_alpha * evidence_slope(loss, z) - f32(hinge > 0.0) * vec4f(is_true));
    }
    return risk.value + kl_weight * kl + hinge + poison;
}
