// AdamW with a warm-up, a cosine schedule and a running average of the weights.
//
//   m = b1 m + (1 - b1) g        v = b2 v + (1 - b2) g^2
//   w = w (1 - rate decay) - rate (m / (1 - b1^t)) / (sqrt(v / (1 - b2^t)) + eps)
//
// m, v and the average lie 1, 2 and 3 strides after the parameter.

struct Optimizer {
    state: Matrix,
    stride: u32,
    warmup_steps: u32,
    total_steps: u32,
    // The share of the learning rate that is left at the end; 1 keeps it constant.
    final_share: f32,
    average_decay: f32,
}

const BETA_1 = 0.9;
const BETA_2 = 0.999;
const EPSILON = 1e-8;
// Moments of dead units would otherwise decay into denormals, which CPUs are slow on.
const NEGLIGIBLE = 1e-30;

struct Update {
    shrink: f32,
    step_size: f32,
    variance_scale: f32,
    average_decay: f32,
}

// 1 - e^x for x < 0, without cancelling near 0.
fn one_minus_exp(x: f32) -> f32 {
    return select(1.0 - exp(x), -x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x / 24.0))), x > -0.05);
}

fn plan_update(optimizer: Optimizer) -> Update {
    let t = f32(counter(optimizer.state, UNDERWAY)) + 1.0;
    let rates = load(optimizer.state.start + RATES);
    let progress = min((t - 1.0) / f32(optimizer.total_steps), 1.0);
    let cosine = mix(optimizer.final_share, 1.0, 0.5 + 0.5 * cos(radians(180.0) * progress));
    let rate = rates.x * cosine * min(t / f32(optimizer.warmup_steps + 1u), 1.0);
    return Update(
        1.0 - rate * rates.y,
        rate / one_minus_exp(t * log(BETA_1)),
        1.0 / one_minus_exp(t * log(BETA_2)),
        min(optimizer.average_decay, (t - 1.0) / (t + 9.0)),
    );
}

fn flush(moment: vec4f) -> vec4f {
    return select(moment, vec4f(), abs(moment) < vec4f(NEGLIGIBLE));
}

fn apply_update(optimizer: Optimizer, update: Update, quad: u32, gradient: vec4f) {
    let stride = optimizer.stride;
    let m = flush(BETA_1 * load(quad + stride) + (1.0 - BETA_1) * gradient);
    let v = flush(BETA_2 * load(quad + 2u * stride) + (1.0 - BETA_2) * gradient * gradient);
    let weight = update.shrink * load(quad) - update.step_size * m / (sqrt(v * update.variance_scale) + EPSILON);
    store(quad, weight);
    store(quad + stride, m);
    store(quad + 2u * stride, v);
    store(quad + 3u * stride, weight + update.average_decay * (load(quad + 3u * stride) - weight));
}
