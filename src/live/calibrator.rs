//! Turning rows and weights that were read back into a calibrated model, on a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::layout::Layout;
use super::options::{LiveOptions, LiveTask, centre_and_spread};
use crate::classifier::Objective;
use crate::data::{Fold, Split};
use crate::export::{DeviceModel, ShaderModel};
use crate::kernel::Levels;
use crate::model::{Core, Model};
use crate::network::{Architecture, Ensemble, Weights};
use crate::regressor::{REALTIME_KNOTS, Reaches, TargetScale};
use crate::train::FitReport;
use crate::{Classifier, Device, Error, Labels, Regressor, Result, Rows};

/// The state of training at one moment. Rows are scaled as the ring holds them, without padding.
pub struct Sample {
    pub steps: u32,
    pub weights: Weights,
    /// The inputs and targets of some training rows.
    pub training: Vec<f32>,
    /// Those of the reserved rows.
    pub reserved: Vec<f32>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub snapshot: Option<Arc<Model>>,
    pub is_calibrated: bool,
    pub error: Option<Error>,
}

#[derive(Debug, Default)]
struct Shared {
    outcome: Mutex<Outcome>,
    is_busy: AtomicBool,
}

impl Shared {
    fn outcome(&self) -> MutexGuard<'_, Outcome> {
        self.outcome.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The thread ends when this is dropped.
#[derive(Debug)]
pub struct Calibrator {
    samples: SyncSender<Vec<f32>>,
    shared: Arc<Shared>,
}

impl Calibrator {
    pub fn start(builder: Builder, layout: Layout, on_device: DeviceModel) -> Result<Self> {
        let (samples, arrivals) = sync_channel::<Vec<f32>>(1);
        let shared = Arc::new(Shared::default());
        let results = shared.clone();
        let work = move || {
            for values in arrivals {
                let result = builder.calibrate(layout.sample(&values), &on_device);
                match result {
                    Ok(None) => {}
                    Ok(Some((model, is_calibrated))) => {
                        *results.outcome() =
                            Outcome { snapshot: Some(Arc::new(model)), is_calibrated, error: None }
                    }
                    Err(error) => results.outcome().error = Some(error),
                }
                results.is_busy.store(false, Ordering::Release);
            }
        };
        // Calibration keeps to this one thread, and leaves the host's other cores and its pool alone.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .thread_name(|_| "qualm calibration".into())
            .build();
        pool.map_err(|error| Error::OutOfMemory(format!("no thread could be started: {error}")))?.spawn(work);
        Ok(Self { samples, shared })
    }

    pub fn is_idle(&self) -> bool {
        !self.shared.is_busy.load(Ordering::Acquire)
    }

    /// Hands over what was read back, as it came.
    pub fn send(&self, sample: Vec<f32>) {
        self.shared.is_busy.store(true, Ordering::Release);
        // It was idle, so there is room.
        let _ = self.samples.try_send(sample);
    }

    /// The lock is only ever held to swap a few pointers.
    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        self.shared.outcome()
    }
}

/// Makes models of one shape.
pub struct Builder {
    pub options: LiveOptions,
    pub architecture: Architecture,
    pub device_name: String,
}

impl Builder {
    /// The export of an untrained model, to which every row is novel. Later ones have the same WGSL.
    pub fn first_shader(&self) -> Result<ShaderModel> {
        let format = self.options.format();
        let weights = self.architecture.initial_weights(self.options.seed);
        let sample = Sample {
            steps: 0,
            weights,
            training: vec![0.0; format.features + format.targets],
            reserved: vec![0.0; format.features + format.targets],
        };
        let mut model =
            self.model(sample)?.ok_or_else(|| Error::Setting("the model has no targets".into()))?;
        model.core_mut().detectors.iter_mut().for_each(|detector| detector.edge = -100.0);
        Ok(self.export(model)?.0)
    }

    fn calibrate(&self, sample: Sample, on_device: &DeviceModel) -> Result<Option<(Model, bool)>> {
        let Some(model) = self.model(sample)? else { return Ok(None) };
        let (shader, is_calibrated) = self.export(model.clone())?;
        on_device.recalibrate(&shader)?;
        Ok(Some((model, is_calibrated)))
    }

    /// Until enough rows are reserved for the level, a shader shows the network's own quantiles.
    fn export(&self, mut model: Model) -> Result<(ShaderModel, bool)> {
        let level = self.options.level;
        let is_calibrated = match &mut model {
            Model::Regressor(model) => {
                for target in model.targets.iter_mut().filter(|target| target.reaches.at(level).is_err()) {
                    target.reaches = Reaches::Uncalibrated;
                }
                model.targets.iter().all(|target| target.reaches != Reaches::Uncalibrated)
            }
            Model::Classifier(model) => !model.thresholds(level).contains(&f32::MAX),
            Model::Certificates(_) => false,
        };
        Ok((ShaderModel::new(&model, level)?, is_calibrated))
    }

    /// None while there is no usable row on one side of the split.
    fn model(&self, Sample { steps, weights, training, reserved }: Sample) -> Result<Option<Model>> {
        if !weights.iter().flatten().all(|weight| weight.is_finite()) {
            return Err(Error::Diverged { step: steps });
        }
        let (format, classes) = (self.options.format(), self.options.classes());
        let is_known = |target: &f32| target.is_finite() && (classes == 0 || (*target as usize) < classes);
        let usable = |rows: &[f32]| -> (Vec<f32>, Vec<f32>) {
            let rows = rows.chunks(format.features + format.targets).map(|row| row.split_at(format.features));
            let (inputs, targets): (Vec<_>, Vec<_>) =
                rows.filter(|(_, targets)| targets.iter().any(is_known)).unzip();
            (inputs.concat(), targets.concat())
        };
        let ((training, trained_targets), (held_inputs, held_targets)) =
            (usable(&training), usable(&reserved));
        let (trained, rows) =
            (training.len() / format.features, (training.len() + held_inputs.len()) / format.features);
        if trained == 0 || held_inputs.is_empty() {
            return Ok(None);
        }

        let scales: Vec<_> = self.options.ranges().map(centre_and_spread).collect();
        let unscale = |values: Vec<f32>, scales: &[(f64, f64)]| -> Vec<f64> {
            values
                .into_iter()
                .zip(scales.iter().cycle())
                .map(|(value, (centre, spread))| centre + spread * f64::from(value))
                .collect()
        };
        let inputs = unscale([training, held_inputs].concat(), &scales[..format.features]);
        let inputs = Rows::new(&inputs, format.features);
        let targets = [trained_targets, held_targets].concat();
        let split = Split {
            order: (0..rows as u32).collect(),
            folds: vec![Fold { training: 0..trained, stopping: trained..rows, calibration: trained..rows }],
        };
        let report = FitReport {
            device: self.device_name.clone(),
            rows,
            held_out_rows: rows - trained,
            networks: 1,
            steps,
            best_step: steps,
            ..FitReport::default()
        };
        let core = Core::new(
            self.options.encoding(),
            Ensemble { architecture: self.architecture.clone(), members: vec![weights] },
            report,
        );

        Ok(Some(match &self.options.task {
            LiveTask::Regress(_) => {
                let scales = &scales[format.features..];
                let linear =
                    scales.iter().map(|&(centre, spread)| TargetScale::linear(centre, spread)).collect();
                let mut model = Regressor::uncalibrated(core, Levels::Tails, &REALTIME_KNOTS, linear);
                model.calibrate(
                    &Device::cpu(),
                    inputs,
                    Rows::new(&unscale(targets, scales), format.targets),
                    &split,
                    true,
                )?;
                Model::Regressor(model)
            }
            LiveTask::Classify(_) => {
                let names = (0..classes).map(|class| class.to_string()).collect();
                let labels =
                    Labels { names, classes: targets.iter().map(|&class| Some(class as u32)).collect() };
                Model::Classifier(Classifier::calibrate(
                    &Device::cpu(),
                    core,
                    Objective::default(),
                    inputs,
                    &labels,
                    &split,
                )?)
            }
        }))
    }
}
