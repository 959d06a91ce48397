//! A stored schema, applied to other files.

use qualm::table::Encoding;

use super::*;

fn trained() -> Schema {
    let table = "Mass (kg),port,y\n1,Cork,cat\n2,Oslo,dog\n3,Cork,cat\n";
    read(table, &target("y")).unwrap().schema
}

fn features(schema: &Schema, table: &str) -> Result<Vec<f32>, Error> {
    stream(schema, table, &OpenOptions::default()).map(|(batch, _)| batch.features)
}

#[test]
fn columns_are_matched_by_name() {
    assert_eq!(features(&trained(), "extra;PORT;mass_kg\nx;oslo;2,5\n").unwrap(), [0.5, 0.0, 1.0, 0.0]);
    assert_refused(features(&trained(), "port,y\nCork,cat\n"), "no column \"Mass (kg)\"");
    assert_refused(features(&trained(), "port,mass kg\nCork,heavy\n"), "held numbers in training");
}

#[test]
fn one_column_does_not_stand_for_two() {
    let schema = read("t,T\n1,2\n3,5\n", &ReadOptions::default()).unwrap().schema;
    assert_eq!(features(&schema, "T,t\n6,5\n").unwrap(), [2.0, 1.0]);
    assert_refused(features(&schema, "T,u\n6,5\n"), "no column \"t\"");
}

#[test]
fn columns_without_names_are_matched_by_position() {
    let schema = Schema::positional(2, 1, None);
    for table in ["3,1.5\n", "3,1.5,9\n", "a,b\n3,1.5\n"] {
        assert_eq!(features(&schema, table).unwrap(), [3.0, 1.5]);
    }
    assert_refused(features(&schema, "5,2,3,4\n"), "the file has 4 and the model needs 2");
}

#[test]
fn what_training_never_showed_is_flagged() {
    let table = "mass kg,port\n2,Cork\n2,Lima\n,Cork\n";
    let (batch, warnings) = stream(&trained(), table, &OpenOptions::default()).unwrap();
    assert_eq!(batch.features[4..8], [0.0, 0.0, 0.0, 1.0]);
    assert_eq!(batch.unfamiliar, [false, true, true]);
    assert_warned(&warnings, "\"Lima\" on line 3");
    assert_warned(&warnings, "an empty cell on line 4");
}

#[test]
fn an_unseen_class_is_reported() {
    let options = OpenOptions { with_targets: true, ..Default::default() };
    let (batch, warnings) = stream(&trained(), "mass kg,port,y\n1,Cork,DOG\n1,Cork,emu\n", &options).unwrap();
    assert!(matches!(batch.targets, Targets::Classes(classes) if classes.labels == [Some(1), None]));
    assert_warned(&warnings, "\"emu\" on line 3");
}

#[test]
fn another_unit_is_refused() {
    let schema = read("w,y\n1 kg,1\n2 kg,2\n3 kg,3\n", &regress("y")).unwrap().schema;
    assert_eq!(features(&schema, "w\n5\n4kg\n").unwrap(), [3.0, 2.0]);
    assert_refused(features(&schema, "w\n500 g\n"), "is in \"g\" here, but in \"kg\"");
}

#[test]
fn batches_keep_order_lines_and_cells_past_the_preview() {
    let table = file(lines("port,note,mass kg", 25_000, |row| format!("Cork,\"a, {row}\",{row}")));
    let options = OpenOptions { keep: vec!["NOTE".into(), "1".into()], ..Default::default() };
    let mut reader = trained().open(&table, &options).unwrap();
    assert_eq!(reader.kept_names(), ["note", "port"]);
    let mut row = 0;
    while let Some(batch) = reader.next_batch(4096).unwrap() {
        assert!(batch.rows() <= 4096);
        for (index, features) in batch.features.chunks(4).enumerate() {
            assert_eq!((features[0], batch.lines[index]), (row as f32 - 2.0, row + 2));
            assert!(batch.kept(index).eq([&*format!("a, {row}"), "Cork"]));
            row += 1;
        }
    }
    assert_eq!(row, 25_000);
}

#[test]
fn a_stored_schema_still_encodes_the_same() {
    let schema: Schema = serde_json::from_slice(&std::fs::read(fixture("schema.json")).unwrap()).unwrap();
    let encoded = features(&schema, "mass,port,day,step,hour\n-9,Lima,1970-01-02 06:00,99,06:00\n").unwrap();
    let rounded: Vec<f32> = encoded.iter().map(|value| (value * 100.0).round() / 100.0).collect();
    let (mass, port, day) = ([0.0, 1.0], [0.0, 1.0, 0.0], [-0.75, 1.0, 0.0, 0.9, 0.43, 0.02, 1.0]);
    assert_eq!(rounded, [&mass[..], &port, &day, &[1.0], &[1.0, 0.0]].concat());
}

#[test]
fn a_damaged_schema_is_refused() {
    let damages: [fn(&mut Schema); 6] = [
        |schema| schema.inputs.clear(),
        |schema| schema.column_count = usize::MAX,
        |schema| schema.inputs[0].column.position = 1,
        |schema| schema.targets[0].position = 3,
        |schema| schema.classes = Some(Vec::new()),
        |schema| schema.inputs[0].encoding = Encoding::Trend { first: 1.0, last: 0.0 },
    ];
    for damage in damages {
        let mut schema = trained();
        damage(&mut schema);
        assert_refused(features(&schema, "1,Cork\n"), "is damaged");
    }
}
