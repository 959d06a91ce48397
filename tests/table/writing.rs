//! CSV output.

use qualm::table::Writer;

fn written(write: impl FnOnce(&mut Writer<&mut Vec<u8>>) -> std::io::Result<()>) -> String {
    let mut csv = Vec::new();
    let mut writer = Writer::new(&mut csv);
    write(&mut writer).and_then(|()| writer.end_row()).and_then(|()| writer.finish()).unwrap();
    String::from_utf8(csv).unwrap().trim_end().into()
}

#[test]
fn text_cannot_become_a_formula() {
    for formula in ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\tx", "-1|cmd", "-2A1"] {
        assert_eq!(written(|writer| writer.text(formula)), format!("'{formula}"));
    }
    for harmless in ["-1", "-1|1", "+1e-3", "+|-", "a=b"] {
        assert_eq!(written(|writer| writer.text(harmless)), harmless);
    }
    assert_eq!(written(|writer| writer.text("a,\"b\"")), "\"a,\"\"b\"\"\"");
}

#[test]
fn numbers_are_short_and_read_back_exactly() {
    assert_eq!(written(|writer| writer.f32(0.3)), "0.3");
    for value in [0.1 + 0.2, -1.7e9 - 0.25, 5e-324, f64::MAX, f64::INFINITY] {
        assert_eq!(written(|writer| writer.f64(value)).parse(), Ok(value));
    }
}
