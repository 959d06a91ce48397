//! What is made of each kind of column.

use qualm::table::{Classes, Cycle, Encoding};

use super::*;

fn classes(labels: &[&str], task: Option<Task>) -> Result<Classes, Error> {
    let table = lines("x,y", labels.len(), |row| format!("{row}.5,{}", labels[row]));
    let data = read(table, &ReadOptions { task, ..target("y") })?;
    let Targets::Classes(classes) = data.targets else { panic!("{labels:?} were not taken as classes") };
    Ok(classes)
}

#[test]
fn classes_come_back_as_typed_and_in_order() {
    let cases: [(&[&str], &[&str]); 5] = [
        (&["1", "-1", "1"], &["-1", "1"]),
        (&["10", "2", "2"], &["2", "10"]),
        (&["pear", "Apple", "apple", "apple"], &["apple", "pear"]),
        (&["+", "-", "+"], &["+", "-"]),
        (&["a", "A", "None"], &["A", "a", "None"]),
    ];
    for (labels, names) in cases {
        assert_eq!(classes(labels, None).unwrap().names, names);
    }
    let found = classes(&["1", "1.0", "NA", "0", "1"], None).unwrap();
    assert_eq!(found.names, ["0", "1"]);
    assert_eq!(found.labels, [Some(1), Some(1), None, Some(0), Some(1)]);
}

#[test]
fn a_few_whole_numbers_need_a_task() {
    let labels = ["4", "1", "3", "2", "1"];
    assert_refused(classes(&labels, None), "--task classify or --task regress");
    assert_eq!(classes(&labels, Some(Task::Classify)).unwrap().names, ["1", "2", "3", "4"]);
}

#[test]
fn several_targets_keep_their_order_and_their_gaps() {
    let options = ReadOptions { targets: vec!["b".into(), "1".into()], ..Default::default() };
    let data = read("a,x,b\n1,0.5,10\n,0.7,20\n", &options).unwrap();
    assert_eq!(data.schema.target_names(), ["b", "a"]);
    assert_eq!(format!("{:?}", numbers(&data.targets)), "[10.0, 1.0, 20.0, NaN]");
    assert_warned(&data.warnings, "\"a\" is missing in 1 row");
}

#[test]
fn a_large_offset_costs_no_precision() {
    let data =
        read("t,c\n1700000000.25,14.62\n1700000000.5,14.62\n1700000001,14.62\n", &ReadOptions::default());
    assert_eq!(data.unwrap().features, [-0.25, 0.0, 0.0, 0.0, 0.5, 0.0]);
}

#[test]
fn missing_numbers_get_the_median_and_an_indicator() {
    let data = read("x,y\n1,1\nNA,2\n3,3\n?,4\n8,5\n-,6\n", &regress("y")).unwrap();
    assert_eq!(data.schema.feature_names(), ["x", "x missing"]);
    assert_eq!(data.features, [-2.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 5.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_stray_word_is_named_and_leaves_the_column_numeric() {
    let table = lines("x,y", 30, |row| if row == 7 { "oops,1".into() } else { format!("{},{row}", row % 3) });
    let data = read(table, &regress("y")).unwrap();
    assert_eq!(data.schema.feature_names(), ["x", "x missing"]);
    assert_warned(&data.warnings, "\"oops\" on line 9");
}

#[test]
fn a_frequent_word_among_codes_makes_categories_unless_overruled() {
    let table = lines("kids,y", 40, |row| format!("{},{row}", ["0", "1", "2", "3+"][row % 4]));
    assert_eq!(read(&table, &regress("y")).unwrap().schema.feature_names()[3], "kids=3+");
    let options = ReadOptions { numeric: vec!["kids".into()], ..regress("y") };
    assert_eq!(read(&table, &options).unwrap().schema.feature_names(), ["kids", "kids missing"]);
}

#[test]
fn a_missing_data_code_is_named_until_it_is_declared() {
    let table =
        lines("x,y", 20, |row| format!("{},{row}", if row % 5 == 0 { -999.0 } else { row as f64 / 2.0 }));
    assert_warned(&read(&table, &regress("y")).unwrap().warnings, "--missing=-999");

    let mut options = regress("y");
    options.dialect.missing = vec!["-999".into()];
    let data = read(&table, &options).unwrap();
    assert_eq!(data.warnings, [""; 0]);
    assert_eq!(stream(&data.schema, "x\n-999.0\n", &OpenOptions::default()).unwrap().0.features, [0.0, 1.0]);
}

#[test]
fn identifiers_and_free_text_are_left_out_but_a_numeric_table_keeps_every_column() {
    let mixed =
        lines("n,OrderId,note,x,y", 30, |row| format!("{row},{},note {row},{},1", row * 7 % 31, row % 4));
    assert_eq!(read(mixed, &regress("y")).unwrap().schema.feature_names(), ["x"]);

    let numeric = read(lines("id,x,y", 30, |row| format!("{row},{},1", row % 4)), &regress("y")).unwrap();
    assert_eq!(numeric.schema.feature_names(), ["id", "x"]);
    assert_warned(&numeric.warnings, "\"id\" looks like a row number");
}

#[test]
fn many_categories_have_a_bounded_width() {
    let options = ReadOptions { categorical: vec!["zip".into()], ..regress("y") };
    let data = read(lines("zip,y", 900, |row| format!("{},{row}", row % 300)), &options).unwrap();
    assert_eq!(data.schema.feature_names()[64..], ["zip rare", "zip unseen"]);
    assert!(data.features.chunks(66).all(|row| row.iter().sum::<f32>() == 1.0 && row[65] == 0.0));
}

#[test]
fn columns_that_give_the_target_away_are_named() {
    let sums = lines("a,noise,b,y", 60, |row| {
        format!("{},{},{},{}", row % 7, row % 11, row * 3 % 50, row % 7 + row * 3 % 50)
    });
    assert_warned(&read(sums, &regress("y")).unwrap().warnings, "\"y\" follows exactly from \"a\", \"b\";");
    let synonyms =
        lines("x,alive,y", 60, |row| format!("{},{},{}", row % 5, ["no", "yes"][row % 2], row % 2));
    assert_warned(&read(synonyms, &target("y")).unwrap().warnings, "\"y\" follows exactly from \"alive\";");
}

#[test]
fn a_later_date_stays_within_the_training_range() {
    let data =
        read(lines("day,y", 28, |row| format!("2023-02-{:02},{row}", row + 1)), &regress("y")).unwrap();
    assert!(
        matches!(&data.schema.inputs[0].encoding, Encoding::Date { cycles, .. } if cycles == &[Cycle::Week])
    );
    assert!(data.time.unwrap().is_sorted());
    let a_year_of_weeks_later = stream(&data.schema, "day\n2024-02-27\n", &OpenOptions::default()).unwrap().0;
    assert_eq!(a_year_of_weeks_later.features, data.features[27 * 3..]);
}

#[test]
fn dates_out_of_order_give_no_time_unless_asked() {
    let table = "day,y\n2024-01-02,1\n2024-01-01,2\n2024-01-03,3\n";
    assert_eq!(read(table, &regress("y")).unwrap().time, None);
    assert!(read(table, &ReadOptions { time: Some("day".into()), ..regress("y") }).unwrap().time.is_some());
}

#[test]
fn times_of_day_go_round() {
    let data = read("a;b\n06:00;06.00.00\n6:00 PM;18.00.00\n", &ReadOptions::default()).unwrap();
    assert_eq!(
        data.features.iter().map(|value| value.round()).collect::<Vec<_>>(),
        [1., 0., 1., 0., -1., 0., -1., 0.]
    );
}

#[test]
fn a_group_is_no_feature_and_a_numeric_time_is_a_trend() {
    let options = ReadOptions { group: Some("who".into()), time: Some("year".into()), ..regress("y") };
    let table = "who,year,y\n9007199254740993,2020,1\n9007199254740992,2022,2\n9007199254740993,2021,3\n";
    let data = read(table, &options).unwrap();
    assert_eq!(data.groups.unwrap(), [0, 1, 0]);
    assert_eq!(data.time.unwrap(), [2020.0, 2022.0, 2021.0]);
    assert_eq!(data.features, [-1.0, 1.0, 0.0]);
    assert_refused(read(table.replace("2022", ""), &options), "has no time in 1 row");
}
