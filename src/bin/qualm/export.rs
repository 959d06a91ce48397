//! `qualm export`

use std::path::PathBuf;

use anyhow::Result;
use qualm::export::ShaderModel;

use crate::flags::check_output;
use crate::input::SavedModel;

#[derive(clap::Args)]
pub struct Args {
    /// A small dense model, as from `qualm fit --preset realtime`
    model: PathBuf,
    /// Export a WGSL function, and the contents of its weights' buffer as little-endian f32
    #[arg(long, required = true)]
    wgsl: bool,
    /// Write the shader here and the weights beside it as .bin [default: print one shader with the weights inside]
    #[arg(short, long, value_name = "OUT.wgsl")]
    output: Option<PathBuf>,
    /// The level of the intervals or sets
    #[arg(long, default_value_t = 0.95)]
    level: f64,
    /// The bind group of the weights
    #[arg(long, default_value_t = 0, requires = "output")]
    group: u32,
    /// Their binding
    #[arg(long, default_value_t = 0, requires = "output")]
    binding: u32,
}

pub fn run(Args { model, output, level, group, binding, wgsl: _ }: Args) -> Result<()> {
    let mut saved = SavedModel::load(&model)?;
    // The table's reader takes a typical value from each number first; a shader is given the number itself.
    saved.model.shift_inputs(&saved.schema.feature_origins());
    let shader = ShaderModel::new(&saved.model, level)?;
    // Escaped to printable ASCII, so that no name can end its comment.
    let legend = |kind: &str, names: Vec<String>| -> String {
        names
            .iter()
            .enumerate()
            .map(|(index, name)| format!("// {kind} {index}: \"{}\"\n", name.escape_default()))
            .collect()
    };
    let targets = saved.schema.target_names().into_iter().map(str::to_owned).collect();
    let legend = legend("input", saved.schema.feature_names()) + &legend("target", targets);

    eprintln!("{} multiply-adds a call", shader.multiply_adds());
    let Some(path) = output else { return crate::print(legend + &shader.source_with_weights()) };
    let weights = path.with_extension(if path.extension().is_some_and(|extension| extension == "bin") {
        "weights.bin"
    } else {
        "bin"
    });
    [&path, &weights].into_iter().try_for_each(|path| check_output(path, [model.as_path()]))?;
    qualm::output::save(&path, (legend + &shader.source(group, binding)).as_bytes())?;
    qualm::output::save(&weights, bytemuck::cast_slice(shader.weights()))?;
    eprintln!("wrote {} and {}", path.display(), weights.display());
    Ok(())
}
