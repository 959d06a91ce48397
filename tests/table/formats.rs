//! The same table in every format. The fixtures were written by openpyxl and pyarrow from `plants.csv`.

use super::*;

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

#[track_caller]
fn assert_is_plants(contents: &[u8]) {
    let plants = read(bytes("plants.csv"), &target("yield")).unwrap();
    let data = read(contents, &target("yield")).unwrap();
    assert_eq!(data.schema.feature_names(), plants.schema.feature_names());
    assert_eq!(
        (&data.features, &data.targets, &data.time),
        (&plants.features, &plants.targets, &plants.time)
    );
    assert_eq!(
        stream(&plants.schema, contents, &OpenOptions::default()).unwrap().0.features,
        plants.features
    );
}

#[test]
fn gzip_is_unpacked_and_checked() {
    let packed = gzip(&bytes("plants.csv"));
    assert_is_plants(&packed);
    assert_refused(read(&packed[..packed.len() - 9], &target("yield")), "not a readable gzip file");
}

#[test]
fn utf16_with_a_byte_order_mark_is_read() {
    let text = format!("\u{feff}{}", String::from_utf8(bytes("plants.csv")).unwrap());
    assert_is_plants(&text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
}

#[cfg(feature = "excel")]
#[test]
fn a_workbook_gives_its_largest_sheet() {
    let workbook = bytes("plants.xlsx");
    assert_is_plants(&workbook);
    let mut options = target("yield");
    options.dialect.sheet = Some("Pots".into());
    assert_refused(read(&workbook, &options), "the sheets are \"Notes\", \"Beds\"");
    assert_refused(read(&workbook[..3000], &target("yield")), "not a readable Excel file");
}

#[cfg(feature = "excel")]
#[test]
fn a_far_flung_cell_costs_no_memory() {
    assert_eq!(read(bytes("far-cell.xlsx"), &regress("y")).unwrap().rows(), 3);
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_is_read_plain_or_gzipped() {
    let parquet = bytes("plants.parquet");
    assert_is_plants(&parquet);
    assert_is_plants(&gzip(&parquet));
    assert_refused(read(&parquet[..900], &target("yield")), "not a readable Parquet file");
}

#[test]
fn npy_is_read_in_either_order_and_endianness() {
    let arrays = [
        npy("<f8", false, "(2, 2)", &[-1.0, 2.0, 3.0, 4.0].map(f64::to_le_bytes).concat()),
        npy("<f4", true, "(2, 2)", &[-1.0, 3.0, 2.0, 4.0].map(f32::to_le_bytes).concat()),
        npy(">i2", false, "(2, 2)", &[-1, 2, 3, 4].map(i16::to_be_bytes).concat()),
    ];
    for array in arrays {
        let data = read(array, &regress("2")).unwrap();
        assert_eq!((&data.features[..], numbers(&data.targets)), (&[-4.0, 0.0][..], &[2.0, 4.0][..]));
    }
}

#[test]
fn a_bad_npy_is_refused_from_its_header() {
    let refuse = |array: Vec<u8>, cause| assert_refused(read(array, &ReadOptions::default()), cause);
    refuse(npy("<f8", false, "(2, 2)", &[0; 31]), "is cut short");
    refuse(npy("<f8", false, "(1000000000000, 10)", &[]), "which is the limit");
    refuse(npy("<f8", false, "(0, 10)", &[]), "no rows");
    refuse(npy("|O", false, "(2,)", &[]), "only arrays of integers");
    refuse(npy("|u1", false, "(1, 1, 1)", &[0]), "is not a table");
    refuse(b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "bytes in its header");
}
