//! Saved models: round trips, the committed files of each format, and damage.

mod common;

use std::path::Path;

use common::assert_close;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use qualm::model::{Model, ModelFile, Precision};
use qualm::train::OnProgress;
use qualm::*;

const FIXTURES: &str = "tests/fixtures/models";
const KINDS: [&str; 4] = ["regressor", "classifier", "images", "certificates"];

fn bytes(kind: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/{kind}-1.safetensors")).unwrap()
}

fn numbers(count: usize) -> Vec<f64> {
    (0..count).map(|index| (index * index * 37 % 101) as f64).collect()
}

/// Every number that a model gives for a few fixed rows.
fn answers(model: &Model) -> Result<Vec<f32>> {
    let (device, values) = (Device::cpu(), numbers(3 * model.columns()));
    let rows = Rows::new(&values, model.columns());
    let (answers, novelty) = match model {
        Model::Regressor(model) => model
            .predict(&device, rows, 0.9)
            .map(|all| ([all.median, all.lower, all.upper].concat(), all.novelty))?,
        Model::Classifier(model) => {
            let all = model.predict(&device, rows, 0.9)?;
            (
                [all.probabilities, all.uncertainty, all.sets.into_iter().map(f64::from).collect()].concat(),
                all.novelty,
            )
        }
        Model::Certificates(model) => (Vec::new(), model.score(&device, rows)?),
    };
    Ok(answers.into_iter().map(|answer| answer as f32).chain(novelty).collect())
}

fn training() -> Training {
    Training { hidden: Some(vec![5, 3]), epochs: Some(20), folds: Some(2), ..Default::default() }
}

fn fit(kind: &str, training: Training) -> Model {
    let (device, x) = (Device::cpu(), numbers(120));
    let (rows, labels) =
        (Rows::new(&x, 2), Labels::of(&x.chunks(2).map(|x| x[0] > x[1]).collect::<Vec<_>>()));
    let y: Vec<f64> = x.chunks(2).flat_map(|x| [(x[0] / 9.0).exp(), (x[1] - 50.5).max(0.0)]).collect();
    let pixels: Vec<u8> = numbers(60 * 30).into_iter().map(|value| value as u8).collect();
    let images = Rows::images(&pixels, ImageShape { height: 5, width: 6, channels: 1 });
    let convolutions = (kind == "images").then(|| vec![network::Filters { count: 3, size: 2 }]);
    let classifier = |rows| {
        Classifier::fit(
            &device,
            rows,
            &labels,
            &ClassifierOptions { training: training.clone(), convolutions, ..Default::default() },
        )
    };
    match kind {
        "regressor" => Model::Regressor(
            Regressor::fit(&device, rows, Rows::new(&y, 2), &RegressorOptions { training, plain: false })
                .unwrap(),
        ),
        "classifier" => Model::Classifier(classifier(rows).unwrap()),
        "images" => Model::Classifier(classifier(images).unwrap()),
        _ => Model::Certificates(Certificates::fit(&device, rows, &Default::default()).unwrap()),
    }
}

/// Settings that leave nothing to the defaults, which a later release may change.
fn checkpointed(path: &Path) -> Result<Regressor> {
    let resume = path.exists();
    let on_progress = Some(OnProgress::new(move |progress| {
        if progress.step == 40 && !resume {
            std::ops::ControlFlow::Break(())
        } else {
            std::ops::ControlFlow::Continue(())
        }
    }));
    let paper = RegressorOptions::paper();
    let training = Training {
        hidden: Some(vec![4]),
        epochs: Some(80),
        checkpoint: Some(path.into()),
        resume,
        on_progress,
        ..paper.training
    };
    let x = numbers(100);
    Regressor::fit(
        &Device::cpu(),
        Rows::new(&x[..50], 1),
        Rows::new(&x[50..], 1),
        &RegressorOptions { training, ..paper },
    )
}

#[test]
#[ignore = "writes the fixtures of a new format"]
fn write_fixtures() {
    let mut all = serde_json::Map::new();
    for kind in KINDS {
        let model = fit(kind, training());
        all.insert(kind.into(), answers(&model).unwrap().into());
        ModelFile::new(model).save(format!("{FIXTURES}/{kind}-1.safetensors"), Precision::Single).unwrap();
    }
    std::fs::write(format!("{FIXTURES}/answers-1.json"), serde_json::to_string(&all).unwrap()).unwrap();
    assert!(
        checkpointed(Path::new(&format!("{FIXTURES}/checkpoint-1.safetensors")))
            .unwrap()
            .report()
            .interrupted
    );
}

#[test]
fn models_of_format_1_give_the_answers_they_gave() {
    let expected: std::collections::HashMap<String, Vec<f32>> =
        serde_json::from_slice(&std::fs::read(format!("{FIXTURES}/answers-1.json")).unwrap()).unwrap();
    for kind in KINDS {
        assert_close(
            &answers(&ModelFile::from_bytes(&bytes(kind)).unwrap().model).unwrap(),
            &expected[kind],
            2e-3,
            kind,
        );
    }
}

#[test]
fn a_checkpoint_of_format_1_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    std::fs::write(&path, bytes("checkpoint")).unwrap();
    let report = checkpointed(&path).unwrap().report().clone();
    assert_eq!((report.steps, report.interrupted, report.history[0].step), (80, false, 10));
}

#[test]
fn a_round_trip_changes_nothing_and_half_precision_little() {
    for kind in KINDS {
        let file =
            ModelFile { model: fit(kind, training()), annotations: serde_json::json!({ "units": "kg" }) };
        let through = |precision| ModelFile::from_bytes(&file.to_bytes(precision).unwrap()).unwrap();
        assert_eq!(through(Precision::Single), file);
        assert_close(
            &answers(&through(Precision::Half).model).unwrap(),
            &answers(&file.model).unwrap(),
            0.1,
            kind,
        );
    }
}

#[test]
fn the_wrong_file_is_named_for_what_it_is() {
    let message = |bytes: &[u8]| ModelFile::from_bytes(bytes).unwrap_err().to_string();
    assert!(message(b"a,b\n1,2\n3,4\n").contains("not safetensors"));
    assert!(message(&bytes("checkpoint")).contains("it is a checkpoint"));
    let mut zeroed = bytes("regressor");
    zeroed.iter_mut().rev().take(8).for_each(|byte| *byte = 0);
    assert!(message(&zeroed).contains("checksum"));
    let mut later = bytes("regressor");
    let at = later.windows(11).position(|window| window == br#"version\":1"#).unwrap();
    later[at + 10] = b'9';
    assert!(message(&later).contains("format 9, from a later release"));
    assert!(
        Regressor::load(format!("{FIXTURES}/classifier-1.safetensors"))
            .unwrap_err()
            .to_string()
            .contains("holds a classifier")
    );
}

#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    output::save(&path, b"old").unwrap();
    let full_disk = output::write_atomically(&path, |file| {
        file.write_all(b"half of the n").unwrap();
        Err(Error::Data("no space left".into()))
    });
    assert!(full_disk.is_err());
    assert_eq!(
        (std::fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()),
        (b"old".to_vec(), 1)
    );
}

/// Replaces the `index`-th number in a file's JSON, and withholds the checksum that would give it away.
fn with_number(bytes: &[u8], index: prop::sample::Index, number: &str) -> Vec<u8> {
    let length = u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    let mut header = String::from_utf8(bytes[8..8 + length].to_vec()).unwrap();
    let starts: Vec<usize> =
        (1..length).filter(|&at| b":[".contains(&bytes[7 + at]) && bytes[8 + at].is_ascii_digit()).collect();
    let start = *index.get(&starts);
    header.replace_range(start..start + header[start..].find([',', ']', '}']).unwrap(), number);
    let header = header.replace("checksum", "withheld");
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &bytes[8 + length..]].concat()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_file_cut_short_is_refused(kind in prop::sample::select(&KINDS[..]), end: prop::sample::Index) {
        let bytes = bytes(kind);
        prop_assert!(ModelFile::from_bytes(&bytes[..end.index(bytes.len())]).is_err());
    }

    #[test]
    fn a_damaged_file_is_refused_or_still_predicts(
        kind in prop::sample::select(&KINDS[..]),
        (place, bit) in (any::<prop::sample::Index>(), 0..8u8),
        number in prop::option::of(prop::sample::select(&["0", "1", "7", "-1", "255", "1e300", "4294967296", "18446744073709551615"][..])),
    ) {
        let mut bytes = bytes(kind);
        match number {
            Some(number) => bytes = with_number(&bytes, place, number),
            None => *place.get_mut::<u8>(&mut bytes) ^= 1 << bit,
        }
        match ModelFile::from_bytes(&bytes) {
            Ok(file) => prop_assert!(answers(&file.model).is_ok_and(|answers| !answers.is_empty())),
            Err(error) => prop_assert!(matches!(error, Error::Model(_)), "{error}"),
        }
    }
}
