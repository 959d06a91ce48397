// A network's counters and settings: four quads, as `State` in src/kernel/state.rs.
//
// No dispatch may advance a counter that its other workgroups read, so there are two. A step's
// first dispatch reads FINISHED and sets UNDERWAY; the rest read UNDERWAY; the last sets FINISHED.

const FINISHED = 0u;
const UNDERWAY = 1u;
// The first row to draw from, how many, the seed, and the rows stored, past which they wrap around.
const WINDOW = 2u;
// The learning rate and the weight decay.
const RATES = 3u;

fn counter(state: Matrix, which: u32) -> u32 {
    return load_bits(state.start + which).x;
}

fn set_counter(state: Matrix, which: u32, step: u32) {
    store_bits(state.start + which, vec4u(step, 0u, 0u, 0u));
}

fn finish_step(state: Matrix) {
    set_counter(state, FINISHED, counter(state, UNDERWAY) + 1u);
}

fn network_seed(state: Matrix) -> u32 {
    return load_bits(state.start + WINDOW).z;
}
