// Digamma, trigamma and ln gamma of one row of values, into three rows. One thread per quad.

struct Args {
    values: Matrix,
    results: Matrix,
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    enter_network(id.z);
    let real = real_lanes(args.values, id.x);
    let x = select(vec4f(1.0), load_quad(args.values, 0u, id.x), real);
    store_quad(args.results, 0u, id.x, select(vec4f(), digamma(x), real));
    store_quad(args.results, 1u, id.x, select(vec4f(), trigamma(x), real));
    store_quad(args.results, 2u, id.x, select(vec4f(), ln_gamma(x), real));
}
