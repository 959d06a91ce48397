//! One table, saved and typed in many ways.

use qualm::table::{DateOrder, Decimal};

use super::*;

const CLEAN: &str = "size,town,y\n1200.5,New York,1.5\n-3.25,Cork,2.5\n7,Cork,4\n0.5,New York,8\n";

#[test]
fn every_layout_gives_the_same_data() {
    let clean = read(CLEAN, &regress("y")).unwrap();
    assert_eq!(clean.schema.feature_names(), ["size", "town=Cork", "town=New York", "town unseen"]);
    assert_eq!(clean.features[..8], [1193.5, 0.0, 1.0, 0.0, -10.25, 1.0, 0.0, 0.0]);
    assert_eq!(clean.warnings, [""; 0]);

    let layouts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n") + ",,,,\n",
        CLEAN.replace('\n', "\n \n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200"),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1\u{a0}200"),
        CLEAN.replace("New York", "\"New York\"").replace(',', "  \t "),
        CLEAN.replace("1200.5", "\"1,200.5\"").replace("-3.25", "(3.25)"),
        CLEAN.replace("1200.5", "1.2005E3").replace('-', "\u{2212}").replace('7', "７"),
        CLEAN.replace("New York,8", "new  york.,8"),
        CLEAN.replace("size,town,y", "SIZE , Town , Y"),
        CLEAN.replace("y\n", "y\nkg,,m\n"),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Survey of 2024, final\n\nExported:,2024-05-01,\n{CLEAN}"),
        format!("Inputs,,Outputs\n{CLEAN}"),
        format!("# {CLEAN}# the end\n"),
        format!("```csv\n{CLEAN}```\n"),
        format!("{CLEAN}Total,,16\n"),
        CLEAN.replace("size,town,y\n", ""),
    ];
    for layout in layouts {
        let data = read(&layout, &regress("3")).unwrap_or_else(|error| panic!("{layout:?}: {error}"));
        assert_eq!((&data.features, &data.targets), (&clean.features, &clean.targets), "{layout:?}");
        let (batch, _) = stream(&clean.schema, &layout, &OpenOptions::default()).unwrap();
        assert_eq!(batch.features, clean.features, "{layout:?}");
    }
}

#[test]
fn lines_left_out_are_reported() {
    let warnings = read(format!("Survey\n{CLEAN}Total,,16\n"), &regress("y")).unwrap().warnings;
    assert_warned(&warnings, "1 line left out as titles or units, from line 1");
    assert_warned(&warnings, "line 7 was left out as a row of totals");
}

#[test]
fn numbers_as_column_names_are_reported_and_can_be_overruled() {
    let table = "0,1,2\n5,3,9\n4,8,1\n";
    let guessed = read(table, &ReadOptions::default()).unwrap();
    assert_eq!(guessed.rows(), 2);
    assert_warned(&guessed.warnings, "--header 0");

    let mut options = ReadOptions::default();
    options.dialect.header = Some(0);
    assert_eq!(read(table, &options).unwrap().rows(), 3);
}

#[test]
fn an_index_written_by_pandas_or_r_is_left_out() {
    for table in [",x,y\n0,1.5,2\n7,2.5,3\n3,4.5,5\n", "x y\n1 1.5 2\n2 2.5 3\n3 4.5 5\n"] {
        assert_eq!(read(table, &regress("y")).unwrap().schema.feature_names(), ["x"]);
    }
}

#[test]
fn an_open_decimal_mark_needs_a_flag() {
    let table = "x;y\n1;1,234\n2;5,678\n";
    assert_refused(read(table, &regress("y")), "line 2, column \"y\": the mark in \"1,234\"");
    for (decimal, expected) in [(Decimal::Point, [1234.0, 5678.0]), (Decimal::Comma, [1.234, 5.678])] {
        let mut options = regress("y");
        options.dialect.decimal = Some(decimal);
        assert_eq!(numbers(&read(table, &options).unwrap().targets), expected);
    }
    let settled_by_another_column = read(table.replace("2;", "2,5;"), &regress("y")).unwrap();
    assert_eq!(numbers(&settled_by_another_column.targets), [1.234, 5.678]);
}

#[test]
fn an_open_date_order_needs_a_flag_that_the_schema_remembers() {
    let table = "day,y\n01/02/2024,1\n01/03/2024,2\n";
    assert_refused(read(table, &regress("y")), "--dates day-first");
    let mut options = regress("y");
    options.dialect.dates = Some(DateOrder::MonthFirst);
    let data = read(table, &options).unwrap();
    assert_eq!(data.time.unwrap(), [1_704_153_600.0, 1_704_240_000.0]);
    assert_eq!(stream(&data.schema, table, &OpenOptions::default()).unwrap().0.features, data.features);
}

#[test]
fn every_spelling_of_a_date_is_the_same_instant() {
    for spelling in [
        "2024-01-31 21:30",
        "2024-01-31T21:30:00.000Z",
        "2024-02-01T03:00:00+05:30",
        "2024/01/31 16:30:00 -0500",
        "31/01/2024 21:30",
        "1/31/24 9:30 PM",
        "31.01.2024 21:30",
        "31-Jan-24 21:30",
        "\"January 31, 2024 9:30pm\"",
        "\"Wed, 31 Jan 2024 21:30:00 GMT\"",
    ] {
        let data = read(format!("when,y\n{spelling},1\n2025-01-01,2\n"), &regress("y")).unwrap();
        assert_eq!(data.time.map(|time| time[0]), Some(1_706_736_600.0), "{spelling}");
    }
}

#[test]
fn faults_are_named() {
    let options = regress("y");
    assert_refused(table::read("no-such-file.csv", &options), "no-such-file.csv: ");
    assert_refused(
        read(CLEAN, &regress("price")),
        "no column \"price\"; the columns are \"size\", \"town\", \"y\"",
    );
    assert_refused(read(CLEAN, &regress("4")), "no column \"4\"");
    assert_refused(read(CLEAN, &regress("town")), "must hold numbers");
    assert_refused(read("", &options), "no rows");
    assert_refused(read("x,y\n", &options), "no rows");
    assert_refused(read("y\n1\n2\n", &options), "no column is left to learn from");
    assert_refused(
        read("x,y\r\n1,2\r\n\r\n3\r\n5,6\r\n", &options),
        "line 4 has 1 cell, but the table has 2",
    );
    assert_refused(read("x,y\n1,2\n3,4,5\n5,6\n", &options), "line 3 has 3 cells");
    assert_refused(read("x,y\n1,2\n3,\"4\n5,6\n", &options), "after line 2 is never closed");
    assert_refused(read(b"x,y\n1,2\ncaf\xe9,4\n", &options), "line 3 is not UTF-8");
}

#[test]
fn oversized_text_is_refused() {
    assert_refused(read("1,".repeat(20_001), &ReadOptions::default()), "more than 20000 columns");
    let endless_row = gzip(&vec![b'a'; 1 << 20]).repeat(17);
    assert_refused(read(endless_row, &ReadOptions::default()), "bytes in one row");
}
