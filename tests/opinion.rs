//! The laws of subjective logic, and its limiting cases.

use approx::{assert_relative_eq, relative_eq};
use proptest::collection::vec;
use proptest::num::f64::ANY;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qualm::opinion::{Error, Opinion, Prior};

const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_relative_eq!(found, expected, epsilon = 1e-12, max_relative = 1e-9);
}

#[track_caller]
fn assert_same(found: &Opinion, expected: &Opinion) {
    assert_close(found.beliefs(), expected.beliefs());
    assert_close(&[found.uncertainty()], &[expected.uncertainty()]);
    assert_close(found.prior().base_rates(), expected.prior().base_rates());
}

fn shares(masses: &[f64]) -> Vec<f64> {
    masses.iter().map(|mass| mass / masses.iter().sum::<f64>()).collect()
}

/// From no evidence to plenty, with any base rates.
fn uncertain(classes: usize, weight: f64) -> impl Strategy<Value = Opinion> {
    let amount = prop_oneof![Just(0.0), 0.0..5.0, 0.0..1e6];
    (vec(amount, classes), vec(0.01..1.0, classes)).prop_map(move |(evidence, rates)| {
        Opinion::from_evidence_with(&evidence, Prior::new(&shares(&rates), weight).unwrap()).unwrap()
    })
}

/// Uncertain, vacuous or dogmatic.
fn any_kind(classes: usize, weight: f64) -> impl Strategy<Value = Opinion> {
    (uncertain(classes, weight), 0..4).prop_map(|(opinion, kind)| match kind {
        0 => Opinion::vacuous(opinion.prior().clone()),
        1 => Opinion::new(&opinion.projected(), 0.0).unwrap().with_prior(opinion.prior().clone()).unwrap(),
        _ => opinion,
    })
}

/// Three opinions that can be fused.
fn three<S: Strategy<Value = Opinion>>(one: fn(usize, f64) -> S) -> impl Strategy<Value = [Opinion; 3]> {
    (2..7usize, 0.5..10.0).prop_flat_map(move |(classes, weight)| [(); 3].map(|()| one(classes, weight)))
}

fn cumulative<const N: usize>(opinions: [&Opinion; N]) -> Opinion {
    Opinion::cumulative_fusion(opinions).unwrap()
}

fn average<const N: usize>(opinions: [&Opinion; N]) -> Opinion {
    Opinion::averaging_fusion(opinions).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_operator_gives_an_opinion([a, b, c] in three(any_kind), trust in 0.0..=1.0) {
        for opinion in [cumulative([&a, &b, &c]), average([&a, &b, &c]), a.discounted(trust)?] {
            let validated = Opinion::new(opinion.beliefs(), opinion.uncertainty())?;
            assert_close(validated.beliefs(), opinion.beliefs());
            assert_close(&[opinion.projected().iter().sum()], &[1.0]);
        }
    }

    #[test]
    fn evidence_and_dirichlet_parameters_round_trip([a, _, _] in three(uncertain)) {
        assert_same(&Opinion::from_evidence_with(&a.evidence(), a.prior().clone())?, &a);
        assert_same(&Opinion::from_dirichlet(&a.dirichlet(), a.prior().clone())?, &a);
    }

    #[test]
    fn projection_is_the_mean_of_the_dirichlet([a, _, _] in three(uncertain)) {
        assert_close(&a.projected(), &shares(&a.dirichlet()));
    }

    #[test]
    fn fusion_adds_or_averages_evidence(sources in three(uncertain)) {
        let total = |class: usize| sources.iter().map(|source| source.evidence()[class]).sum::<f64>();
        let totals: Vec<_> = (0..sources[0].classes()).map(total).collect();
        let means: Vec<_> = totals.iter().map(|total| total / 3.0).collect();
        assert_close(&cumulative(sources.each_ref()).evidence(), &totals);
        assert_close(&average(sources.each_ref()).evidence(), &means);
    }

    #[test]
    fn fusion_commutes([a, b, c] in three(any_kind)) {
        assert_same(&cumulative([&a, &b, &c]), &cumulative([&c, &a, &b]));
        assert_same(&average([&a, &b, &c]), &average([&c, &a, &b]));
    }

    #[test]
    fn cumulative_fusion_associates([a, b, c] in three(uncertain)) {
        prop_assume!(!b.is_vacuous());
        assert_same(&cumulative([&cumulative([&a, &b]), &c]), &cumulative([&a, &cumulative([&b, &c])]));
    }

    #[test]
    fn cumulative_fusion_never_adds_uncertainty([a, b, _] in three(any_kind)) {
        prop_assert!(cumulative([&a, &b]).uncertainty() <= a.uncertainty().min(b.uncertainty()) + 1e-12);
    }

    #[test]
    fn a_vacuous_opinion_adds_nothing([a, _, _] in three(any_kind)) {
        assert_same(&cumulative([&a, &Opinion::vacuous(a.prior().clone())]), &a);
    }

    #[test]
    fn averaging_fusion_is_idempotent([a, _, _] in three(any_kind)) {
        assert_same(&average([&a, &a, &a]), &a);
    }

    #[test]
    fn discounts_multiply([a, _, _] in three(any_kind), first in 0.0..=1.0, second in 0.0..=1.0) {
        assert_same(&a.discounted(first)?.discounted(second)?, &a.discounted(first * second)?);
        assert_same(&a.discounted(1.0)?, &a);
        prop_assert!(a.discounted(0.0)?.is_vacuous());
    }

    #[test]
    fn the_beta_density_has_the_opinions_moments(evidence in vec(1.0..60.0, 2), base_rate in 0.0..=1.0) {
        const STEPS: usize = 500;
        let prior = Prior::new(&[base_rate, 1.0 - base_rate], 2.0)?;
        let opinion = Opinion::from_evidence_with(&evidence, prior)?;
        let moment = |power: i32| -> f64 {
            let midpoints = (0..STEPS).map(|step| (step as f64 + 0.5) / STEPS as f64);
            midpoints.map(|p| p.powi(power) * opinion.density(&[p, 1.0 - p]).unwrap() / STEPS as f64).sum()
        };
        let mean = opinion.projected()[0];
        let expected = [1.0, mean, opinion.variance()[0] + mean * mean];
        assert_relative_eq!([0, 1, 2].map(moment)[..], expected, max_relative = 5e-3);
    }

    #[test]
    fn any_numbers_give_an_error_or_an_opinion(values in vec(ANY, 0..4), weight in ANY) {
        let magnitudes: Vec<_> = values.iter().map(|value| value.abs()).collect();
        let prior = Prior::new(&[0.5, 0.5], weight);
        let results = [
            Opinion::new(&values, weight),
            Opinion::from_evidence(&values),
            prior.and_then(|prior| Opinion::from_evidence_with(&magnitudes, prior)),
        ];
        for opinion in results.iter().flatten() {
            prop_assert!(relative_eq!(opinion.projected().iter().sum::<f64>(), 1.0, epsilon = 1e-12));
            prop_assert!(opinion.dirichlet().iter().all(|&alpha| alpha >= 0.0));
        }
    }
}

#[test]
fn a_binomial_opinion_is_a_beta_distribution() {
    let opinion = Opinion::binomial(0.4, 0.2, 0.4, 0.9).unwrap();
    assert_close(&opinion.evidence(), &[2.0, 1.0]);
    assert_close(&opinion.dirichlet(), &[3.8, 1.2]);
    assert_close(&opinion.projected(), &[0.76, 0.24]);
}

#[test]
fn the_dirichlet_density_matches_its_closed_form() {
    // Γ(9) / (Γ(2) Γ(3) Γ(4)) = 3360
    let density = Opinion::from_evidence(&[1.0, 2.0, 3.0]).unwrap().density(&[0.2, 0.3, 0.5]).unwrap();
    assert_close(&[density], &[3360.0 * 0.2 * 0.09 * 0.125]);
}

#[test]
fn the_density_is_defined_on_the_edges() {
    let at_corner = |parameters: [f64; 3]| {
        let prior = Prior::new(&[0.2, 0.4, 0.4], 1.0).unwrap();
        Opinion::from_dirichlet(&parameters, prior).unwrap().density(&[0.0, 0.0, 1.0]).unwrap()
    };
    let found = [[1.0, 1.0, 1.0], [2.0, 1.0, 1.0], [0.5, 1.0, 1.0], [0.5, 2.0, 1.0]].map(at_corner);
    assert_close(&found, &[2.0, 0.0, INFINITY, 0.0]);
}

#[test]
fn a_dogmatic_opinion_has_infinite_evidence_and_no_density() {
    let opinion = Opinion::new(&[0.25, 0.75, 0.0], 0.0).unwrap();
    assert!(opinion.is_dogmatic());
    assert_eq!(opinion.evidence(), [INFINITY, INFINITY, 0.0]);
    assert_eq!(opinion.variance(), [0.0; 3]);
    assert_eq!(opinion.density(&[0.25, 0.75, 0.0]), Err(Error::NoDensity));
    assert_eq!(Opinion::from_evidence(&[5.0, INFINITY]), Opinion::new(&[0.0, 1.0], 0.0));
    assert_eq!(Opinion::from_evidence(&opinion.evidence()), Err(Error::InfiniteEvidence));
}

#[test]
fn dogmatic_opinions_outweigh_the_rest_and_count_equally() {
    let [low, high] = [0.2, 0.6].map(|belief| Opinion::new(&[belief, 1.0 - belief], 0.0).unwrap());
    let unsure = Opinion::from_evidence(&[1000.0, 0.0]).unwrap();
    let expected = Opinion::new(&[0.4, 0.6], 0.0).unwrap();
    assert_same(&cumulative([&low, &unsure, &high]), &expected);
    assert_same(&average([&low, &unsure, &high]), &expected);
}

#[test]
fn evidence_that_overflows_when_summed_keeps_its_proportions() {
    assert_close(Opinion::from_evidence(&[f64::MAX, f64::MAX]).unwrap().beliefs(), &[0.5, 0.5]);
}

#[test]
fn errors_name_their_cause() {
    let pair = Opinion::from_evidence(&[1.0, 2.0]).unwrap();
    let triple = Opinion::from_evidence(&[1.0, 2.0, 3.0]).unwrap();
    let heavy = Opinion::vacuous(Prior::new(&[0.5, 0.5], 9.0).unwrap());
    let cases = [
        (Opinion::new(&[1.0], 0.0), "at least 2 classes"),
        (Opinion::new(&[0.5, 0.4], 0.2), "sum to 1, not 1.1"),
        (Opinion::new(&[-0.1, 0.9], 0.2), "a belief must be between 0 and 1"),
        (Opinion::new(&[0.5, 0.5], f64::NAN), "the uncertainty must be"),
        (Opinion::binomial(0.5, 0.5, 0.0, 1.5), "a base rate must be"),
        (Opinion::from_evidence(&[1.0, -1.0]), "evidence must be 0 or more"),
        (Opinion::from_dirichlet(&[0.5, 2.0], pair.prior().clone()), "0.5 is below 1"),
        (Prior::new(&[0.5, 0.5], 0.0).map(Opinion::vacuous), "prior weight must be positive"),
        (pair.discounted(2.0), "trust must be"),
        (Opinion::cumulative_fusion([]), "no opinions"),
        (Opinion::cumulative_fusion([&pair, &triple]), "3 beliefs but 2 base rates"),
        (Opinion::averaging_fusion([&pair, &heavy]), "prior weights 2 and 9"),
    ];
    for (result, cause) in cases {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} does not say {cause:?}");
    }
}
