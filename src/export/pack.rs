//! Laying a model out as `shaders/export/` reads it: the encoding, the detectors' scales, the
//! calibration, the certificates, and the networks.

use super::{MAX_MULTIPLY_ADDS, ShaderModel};
use crate::classifier::Objective;
use crate::conformal::validate_level;
use crate::data::Encoding;
use crate::error::ensure;
use crate::kernel::wgsl;
use crate::model::Model;
use crate::network::Parameters;
use crate::plan::{Matrix, Plan};
use crate::regressor::grid;
use crate::{Classifier, Error, Regressor, Result};

/// What differs between a regressor and a classifier.
struct Head {
    functions: &'static str,
    constants: String,
    calibration: Vec<[f32; 4]>,
    passes: usize,
    prediction_floats: usize,
}

fn constant(name: &str, value: usize) -> String {
    format!("const QUALM_{name} = {value}u;\n")
}

fn table(name: &str, rows: impl Iterator<Item = String>) -> String {
    format!("const QUALM_{name} = array({});\n", rows.collect::<Vec<_>>().join(", "))
}

impl Head {
    fn regressor(model: &Regressor, level: f64) -> Result<Self> {
        let (mut calibration, mut farthest) = (Vec::new(), f64::MIN_POSITIVE);
        for target in &model.targets {
            let (scale, [below, above]) = (&target.scale, target.reaches.at(level)?);
            let (floor, ceiling) = (scale.floor.unwrap_or(-1e38), scale.ceiling.unwrap_or(1e38));
            calibration.push([scale.centre, scale.spread, scale.bend, 0.0].map(|value| value as f32));
            calibration.push([floor as f32, ceiling as f32, below as f32, above as f32]);
            farthest = farthest.max(below).max(above);
        }
        let knots = grid::knots_to(&model.knots, farthest);
        let inputs_above = model.level_inputs(knots).into_iter().skip(2).step_by(2);
        let rows = knots.iter().zip(inputs_above).map(|(knot, input)| format!("vec2f({knot:?}, {input:?})"));
        Ok(Self {
            functions: wgsl!("export/network", "export/regressor"),
            constants: constant("KNOT_COUNT", knots.len()) + &table("KNOTS", rows),
            calibration,
            passes: 1 + 2 * knots.len(),
            prediction_floats: 3 * model.targets.len() + 1,
        })
    }

    fn classifier(model: &Classifier, level: f64) -> Self {
        let evidence =
            if let Objective::Evidential { evidence, .. } = model.objective { evidence as usize } else { 3 };
        // Escaped to printable ASCII, so that no name can end its comment.
        let names = model
            .classes
            .iter()
            .enumerate()
            .map(|(index, name)| format!("// class {index}: \"{}\"\n", name.escape_default()));
        Self {
            functions: wgsl!("export/network", "export/classifier"),
            constants: constant("EVIDENCE", evidence) + &names.collect::<String>(),
            calibration: model
                .thresholds(level)
                .iter()
                .map(|surprise| [model.sharpness, (-surprise).exp(), 0.0, 0.0])
                .collect(),
            passes: 1,
            prediction_floats: 2 * model.classes.len() + 2,
        }
    }
}

/// One quad a feature: a column's centre and scale, or a ramp's column, start and slope.
fn encoding_quads(encoding: &Encoding) -> Vec<[f32; 4]> {
    let Encoding::Columns(columns) = encoding else {
        return vec![[0.0, 1.0 / 255.0, 0.0, 0.0]; encoding.columns()];
    };
    let scales = columns.iter().map(|column| [column.centre as f32, column.spread.recip() as f32, 0.0, 0.0]);
    let ramps = columns.iter().enumerate().flat_map(|(index, column)| {
        column.knots.windows(2).map(move |knots| [index as f32, knots[0], 2.0 / (knots[1] - knots[0]), 0.0])
    });
    scales.chain(ramps).collect()
}

/// Appends padded rows, and returns their first quad.
fn append(weights: &mut Vec<f32>, values: &[f32], columns: usize) -> usize {
    let matrix = Matrix::new(weights.len() as u32 / 4, values.len() / columns, columns);
    weights.resize(matrix.span().end, 0.0);
    matrix.pad(values, &mut weights[matrix.span()]);
    matrix.start as usize
}

impl ShaderModel {
    /// Exports a regressor with its intervals at `level`, or a classifier with its sets at `level`.
    pub fn new(model: &Model, level: f64) -> Result<Self> {
        validate_level(level)?;
        let core = model.core();
        let (head, ensemble) = match (model, &core.ensemble) {
            (Model::Regressor(model), Some(ensemble)) => (Head::regressor(model, level)?, ensemble),
            (Model::Classifier(model), Some(ensemble)) => (Head::classifier(model, level), ensemble),
            _ => return Err(Error::Setting("only a regressor or a classifier can be exported".into())),
        };
        let architecture = &ensemble.architecture;
        let multiply_adds = core.work_per_row(head.passes) as usize + architecture.multiply_adds();
        ensure!(
            multiply_adds <= MAX_MULTIPLY_ADDS,
            Setting,
            "this model takes {multiply_adds} multiply-adds a call, too many to shade with (the limit is {MAX_MULTIPLY_ADDS}); \
             fit it with the real-time preset, `--preset realtime`"
        );
        ensure!(
            architecture.convolutions.is_empty() && !core.detectors.is_empty(),
            Setting,
            "only a dense network can be exported"
        );

        let mut quads = encoding_quads(&core.encoding);
        quads.extend(core.detectors.iter().map(|detector| {
            let share = if detector.relative { (detector.directions.features as f32).recip() } else { 0.0 };
            [detector.edge, detector.spread, share, 0.0]
        }));
        let calibration = quads.len();
        quads.extend(head.calibration);
        let mut weights = quads.into_flattened();

        let certificates = core.detectors.iter().map(|detector| {
            let (directions, layer) = (&detector.directions, detector.layer);
            let start = append(&mut weights, &directions.weights, directions.features);
            append(&mut weights, &directions.bias, directions.count);
            format!("vec4u({start}, {}, {}, {layer})", directions.count, directions.features.div_ceil(4))
        });
        let certificates = table("CERTIFICATES", certificates);

        let parameters = Parameters::allocate(&mut Plan::new(1), architecture);
        let network_floats = parameters.all.columns();
        let certified = append(&mut weights, &parameters.pack(&ensemble.members[0]), network_floats);
        let networks = weights.len()..weights.len() + ensemble.members.len() * network_floats;
        weights.extend(ensemble.members.iter().flat_map(|member| parameters.pack(member)));

        ensure!(
            weights.iter().all(|weight| weight.is_finite()),
            Data,
            "the model's inputs or targets are out of the range of f32"
        );

        let layers = parameters
            .weights()
            .map(|matrix| format!("vec3u({}, {}, {})", matrix.start, matrix.rows, matrix.quads));
        let widest =
            parameters.weights().map(|matrix| matrix.rows().max(matrix.columns())).max().unwrap_or(1);
        let counts = [
            ("INPUTS", core.encoding.columns()),
            ("FEATURES", core.encoding.width()),
            ("OUTPUTS", architecture.outputs),
            ("WIDEST_QUADS", widest.div_ceil(4)),
            ("DEPTH", architecture.hidden.len() + 1),
            ("DETECTORS", core.detectors.len()),
            ("CALIBRATION", calibration),
            ("CERTIFIED_NETWORK", certified),
            ("FIRST_NETWORK", networks.start / 4),
            ("NETWORKS", ensemble.members.len()),
            ("NETWORK_QUADS", network_floats / 4),
        ];
        let constants = counts.map(|(name, value)| constant(name, value)).concat()
            + &table("LAYERS", layers)
            + &certificates
            + &head.constants;
        let (inputs, prediction_floats) = (core.encoding.columns(), head.prediction_floats);
        Ok(Self {
            constants,
            functions: head.functions,
            weights,
            networks,
            multiply_adds,
            inputs,
            prediction_floats,
        })
    }
}
