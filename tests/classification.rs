//! Classifiers on problems whose answers are known, hard ones among them.

mod common;

use common::{Random, both_devices, mean, share};
use qualm::classifier::Objective;
use qualm::{Classifier, ClassifierOptions, Device, ImageShape, Labels, Rows, Training, is_novel};

fn fit(device: &Device, inputs: Rows, labels: &Labels, training: Training) -> Classifier {
    Classifier::fit(device, inputs, labels, &ClassifierOptions { training, ..Default::default() }).unwrap()
}

/// The defaults on the CPU, and a shorter run on what may be a software GPU.
fn settings() -> [(Device, Training); 2] {
    let brief = Training {
        hidden: Some(vec![48]),
        epochs: Some(60),
        folds: Some(2),
        learning_rate: Some(0.02),
        ..Default::default()
    };
    [(Device::cpu(), Training::default()), (common::gpu(), brief)]
}

/// Rows scattered about their class's centre.
fn blobs(random: &mut Random, centres: &[f64], columns: usize, classes: &[usize], spread: f64) -> Vec<f64> {
    classes
        .iter()
        .flat_map(|class| &centres[class * columns..][..columns])
        .map(|centre| centre + spread * random.normal())
        .collect()
}

#[test]
fn sixty_four_separate_classes_are_learned_with_confidence() {
    for (device, training) in settings() {
        let mut random = Random::new(1);
        let (centres, classes) =
            (random.normals(64 * 12), (0..64 * 20).map(|row| row % 64).collect::<Vec<_>>());
        let [x, fresh] = [0; 2].map(|_| blobs(&mut random, &centres, 12, &classes, 0.1));
        let all = fit(&device, Rows::new(&x, 12), &Labels::of(&classes), training)
            .predict(&device, Rows::new(&fresh, 12), 0.95)
            .unwrap();
        assert!(share(classes.iter().enumerate().map(|(row, &class)| all.class(row) == class)) >= 0.995);
        assert!(mean(all.uncertainty) < 0.1);
    }
}

#[test]
fn labels_come_back_as_they_were_given() {
    for names in [&["1", "2", "3", "4"][..], &["-1", "1"], &["10", "2"], &["cat", "dog", "émeu"]] {
        let classes: Vec<usize> = (0..120).map(|row| row % names.len()).collect();
        let x = blobs(&mut Random::new(2), &[0.0, 1.0, 2.0, 3.0], 1, &classes, 0.05);
        let labels = Labels::of(&classes.iter().map(|&class| names[class]).collect::<Vec<_>>());
        let model = fit(&Device::cpu(), Rows::new(&x, 1), &labels, Training::default());
        let all = model.predict(&Device::cpu(), Rows::new(&x, 1), 0.9).unwrap();
        assert!(classes.iter().enumerate().all(|(row, &class)| all.label(row) == names[class]));
    }
}

#[test]
fn sets_cover_a_rare_class_too_and_predictions_are_opinions() {
    for (device, training) in settings() {
        let mut random = Random::new(3);
        let [classes, fresh_classes] =
            [50, 2].map(|period| (0..5000).map(|row| usize::from(row % period == 0)).collect::<Vec<_>>());
        let [x, fresh] = [&classes, &fresh_classes]
            .map(|classes| blobs(&mut random, &[0.0, 0.0, 1.5, 0.0], 2, classes, 1.0));
        let model = fit(
            &device,
            Rows::new(&x, 2),
            &Labels::of(&classes),
            Training { epochs: training.epochs.map(|_| 10), ..training },
        );
        let all = model.predict(&device, Rows::new(&fresh, 2), 0.95).unwrap();
        for class in 0..2 {
            let coverage = share(
                (0..5000).filter(|&row| fresh_classes[row] == class).map(|row| all.sets[2 * row + class]),
            );
            assert!(coverage >= 0.9, "class {class}: {coverage}");
        }
        let opinion = all.opinion(7).unwrap();
        assert!(
            (opinion.projected()[1] - all.probabilities_of(7)[1]).abs() < 1e-9
                && (opinion.uncertainty() - all.uncertainty[7]).abs() < 1e-9
        );
        let narrow = model.predict(&device, Rows::new(&fresh, 2), 0.01).unwrap();
        assert!((0..5000).all(|row| narrow.set(row).any(|name| name == narrow.label(row))));
    }
}

#[test]
fn a_class_with_one_row_trains_and_calibrates() {
    for (device, training) in settings() {
        let classes: Vec<usize> = (0..101).map(|row| if row == 100 { 2 } else { row % 2 }).collect();
        let x = blobs(&mut Random::new(4), &[0.0, 1.0, 2.0], 1, &classes, 0.1);
        for folds in [training.folds, Some(1)] {
            let model =
                fit(&device, Rows::new(&x, 1), &Labels::of(&classes), Training { folds, ..training.clone() });
            let all = model.predict(&device, Rows::new(&[0.0, 1.0], 1), 0.9).unwrap();
            assert_eq!((all.label(0), all.label(1), model.classes().len()), ("0", "1", 3));
        }
    }
}

#[test]
fn probabilities_are_calibrated_under_both_objectives() {
    let mut random = Random::new(5);
    let truth = |x: f64| 1.0 / (1.0 + (-2.0 * x).exp());
    let x = random.normals(4000);
    let labels = Labels::of(&x.iter().map(|&x| random.uniform(0.0, 1.0) < truth(x)).collect::<Vec<_>>());
    for objective in [Objective::default(), Objective::Softmax] {
        let model = Classifier::fit(
            &Device::cpu(),
            Rows::new(&x, 1),
            &labels,
            &ClassifierOptions { objective, ..Default::default() },
        )
        .unwrap();
        let all = model.predict(&Device::cpu(), Rows::new(&x, 1), 0.9).unwrap();
        let error =
            mean(x.iter().enumerate().map(|(row, &x)| (all.probabilities_of(row)[1] - truth(x)).abs()));
        assert!(error < 0.03, "{objective:?}: {error}");
    }
}

#[test]
fn colour_images_of_any_size_are_classified_and_can_be_attacked() {
    let shape = ImageShape { height: 9, width: 14, channels: 3 };
    let mut random = Random::new(6);
    // A bright row, or a bright column, in one channel.
    let mut image = |class: usize| {
        let line = random.uniform(1.0, 8.0) as usize;
        let is_bright =
            |index: usize| index % 3 == 1 && line == if class == 0 { index / 42 } else { index / 3 % 14 };
        (0..shape.values())
            .map(|index| random.uniform(0.0, 60.0) as u8 + 150 * u8::from(is_bright(index)))
            .collect::<Vec<_>>()
    };
    let classes: Vec<usize> = (0..300).map(|row| row % 2).collect();
    let [pixels, fresh] = [0; 2].map(|_| classes.iter().flat_map(|&class| image(class)).collect::<Vec<_>>());
    let noise: Vec<u8> =
        random.uniforms(20 * shape.values(), 0.0, 255.0).into_iter().map(|value| value as u8).collect();
    for device in both_devices() {
        let model = fit(
            &device,
            Rows::images(&pixels, shape),
            &Labels::of(&classes),
            Training { epochs: Some(12), ..Default::default() },
        );
        let predict = |pixels: &[u8]| model.predict(&device, Rows::images(pixels, shape), 0.9).unwrap();
        let right = |pixels: &[u8]| {
            let all = predict(pixels);
            mean(classes.iter().enumerate().map(|(row, &class)| all.probabilities_of(row)[class]))
        };
        assert!(right(&fresh) > 0.9);
        assert!(predict(&noise).novelty.into_iter().all(is_novel));

        let gradient = model.pixel_gradient(&device, Rows::images(&fresh, shape), &classes).unwrap();
        let attacked: Vec<u8> = fresh
            .iter()
            .zip(gradient)
            .map(|(&pixel, slope)| (f32::from(pixel) + 70.0 * slope.signum()) as u8)
            .collect();
        assert!(right(&attacked) < 0.5);
        let turned = ImageShape { height: 14, width: 9, channels: 3 };
        assert!(
            model
                .predict(&device, Rows::images(&fresh, turned), 0.9)
                .unwrap_err()
                .to_string()
                .contains("14 × 9 × 3")
        );
    }
}
