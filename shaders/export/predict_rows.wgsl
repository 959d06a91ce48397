
// An exported model over a buffer of rows. One thread per row.

@group(0) @binding(1) var<storage, read> rows: array<QualmInputs>;
@group(0) @binding(2) var<storage, read_write> predictions: array<QualmPrediction>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let row = 64u * groups.x * id.y + id.x;
    if row < arrayLength(&rows) {
        predictions[row] = qualm_predict(rows[row]);
    }
}
