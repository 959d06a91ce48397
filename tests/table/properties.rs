//! Seeded property tests: odd input gives a sound result or an error, never a panic.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use qualm::table::Dialect;

use super::*;

#[rustfmt::skip]
const CELLS: &[&str] = &[
    "", " ", "NA", "-", "0", "-0", "1", "2", "2.5", "1,5", "1.234", "1e308", "-1e308", "inf", "(3)", "$4",
    "5%", "6 kg", "é", "yes", "No", "cat", "Cat", "Total", "#", "# x", "\"", "\"a,b\"", "2024-01-31",
    "01/02/2024", "31.12.99", "18:30", "10.11.12", "2024-01-31T10:00+01:00", "２", "\0", "\r",
];

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Tables whose columns each draw on a few cells, so that all kinds of column arise.
fn tables() -> impl Strategy<Value = String> {
    let cell = prop_oneof![4 => select(CELLS).prop_map(String::from), 1 => "[-+0-9.,:/ eTZé€(]{1,12}"];
    let columns = vec(vec(cell, 1..4), 1..5);
    (columns, vec(vec(any::<Index>(), 4), 0..40), select(&[",", ";", "\t", " "][..])).prop_map(
        |(columns, rows, mark)| {
            let line = |picks: &Vec<Index>| {
                columns
                    .iter()
                    .zip(picks)
                    .map(|(cells, pick)| &**pick.get(cells))
                    .collect::<Vec<_>>()
                    .join(mark)
                    + "\n"
            };
            rows.iter().map(line).collect()
        },
    )
}

fn assert_sound(data: &Dataset) {
    data.schema.validate().unwrap();
    assert_eq!(data.schema.feature_names().len(), data.width);
    assert_eq!(data.features.len(), data.rows() * data.width);
    assert!(data.features.iter().all(|feature| feature.is_finite()));
    assert!(data.time.iter().flatten().all(|time| time.is_finite()));
    let stored = serde_json::to_string(&data.schema).unwrap();
    assert_eq!(serde_json::from_str::<Schema>(&stored).unwrap(), data.schema);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn prediction_reads_a_table_as_training_did(table in tables(), header in 0..2_u64) {
        let dialect = Dialect { header: Some(header), ..Default::default() };
        if let Ok(data) = read(&table, &ReadOptions { dialect: dialect.clone(), ..Default::default() }) {
            let options = OpenOptions { dialect, ..Default::default() };
            let (batch, _) = stream(&data.schema, &table, &options).unwrap();
            prop_assert_eq!(&batch.features, &data.features);
            prop_assert!(!batch.unfamiliar.contains(&true));
        }
    }

    #[test]
    fn any_table_is_refused_or_sound(table in tables(), other in tables(), has_target: bool) {
        let options = if has_target { target("1") } else { ReadOptions::default() };
        if let Ok(data) = read(&table, &options) {
            assert_sound(&data);
            if let Ok((batch, _)) = stream(&data.schema, other, &OpenOptions::default()) {
                prop_assert_eq!(batch.features.len(), batch.rows() * data.width);
                prop_assert!(batch.features.iter().all(|feature| feature.is_finite()));
            }
        }
    }

    #[test]
    fn a_numeric_table_is_read_whole(rows in vec(vec(-1e6..1e6_f64, 3), 2..30), places in 0..6_usize) {
        let cell = |row: usize, column: usize| format!("{:.places$}", rows[row][column]);
        let table = lines("a,b,y", rows.len(), |row| [0, 1, 2].map(|column| cell(row, column)).join(","));
        let data = read(table, &regress("y")).unwrap();
        let written: Vec<f64> = (0..rows.len()).map(|row| cell(row, 2).parse().unwrap()).collect();
        prop_assert_eq!(data.schema.feature_names(), ["a", "b"]);
        prop_assert_eq!(numbers(&data.targets), written);
    }

    #[test]
    fn a_damaged_file_is_refused_or_sound(format in 0..5_usize, edits in vec(any::<(Index, u8)>(), 1..4)) {
        let load = |name| std::fs::read(fixture(name)).unwrap();
        let mut bytes = match format {
            0 => load("plants.csv"),
            1 => load("plants.xlsx"),
            2 => load("plants.parquet"),
            3 => gzip(&load("plants.csv")),
            _ => npy("<f4", false, "(4, 2)", &[60; 32]),
        };
        for (place, byte) in edits {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Ok(data) = read(bytes, &ReadOptions::default()) {
            assert_sound(&data);
        }
    }
}
