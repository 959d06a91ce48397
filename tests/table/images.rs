//! Images and their labels.

use qualm::image_file::{Images, is_image_file, read_images, read_labels};

use super::*;

fn idx(shape: &[u32], data: &[u8]) -> Vec<u8> {
    let lengths: Vec<u8> = shape.iter().flat_map(|length| length.to_be_bytes()).collect();
    [&[0, 0, 8, shape.len() as u8], &lengths[..], data].concat()
}

#[test]
fn grey_images_are_the_same_in_every_format() {
    let pixels = [0, 51, 102, 153, 204, 255];
    let floats = |scale: f32| pixels.map(|pixel| (f32::from(pixel) / scale).to_le_bytes()).concat();
    for contents in [
        idx(&[1, 2, 3], &pixels),
        gzip(&idx(&[1, 2, 3], &pixels)),
        npy("|u1", true, "(1, 2, 3)", &[0, 153, 51, 204, 102, 255]),
        npy("<f4", false, "(1, 2, 3)", &floats(255.0)),
        npy("<f4", false, "(1, 2, 3)", &floats(1.0)),
    ] {
        let file = file(contents);
        assert!(is_image_file(&file));
        let expected = Images { pixels: pixels.into(), count: 1, height: 2, width: 3, channels: 1 };
        assert_eq!(read_images(&file).unwrap(), expected);
    }
    assert!(!is_image_file(file(idx(&[2, 3], &pixels))) && !is_image_file(fixture("plants.csv")));
}

#[test]
fn channels_end_up_last() {
    let planes: Vec<u8> = (0..60).collect();
    let interleaved: Vec<u8> = (0..30).flat_map(|pixel| [pixel, pixel + 30]).collect();
    let expected = Images { pixels: interleaved.clone(), count: 1, height: 5, width: 6, channels: 2 };
    assert_eq!(read_images(file(npy("|u1", false, "(1, 2, 5, 6)", &planes))).unwrap(), expected);
    assert_eq!(read_images(file(npy("|u1", false, "(1, 5, 6, 2)", &interleaved))).unwrap(), expected);
}

#[test]
fn bad_images_are_refused() {
    assert_refused(read_images(file(idx(&[2, 2, 2], &[0; 7]))), "is cut short");
    assert_refused(read_images(file(idx(&[u32::MAX, 28, 28], &[]))), "which is the limit");
    assert_refused(read_images(file(idx(&[1, 5000, 1], &[]))), "pixels along the side");
    assert_refused(read_images(file(idx(&[1, 3, 3, 3], &[0; 27]))), "channels first or last");
    assert_refused(read_images(file(npy("<f4", false, "(1, 1, 1)", &(-1f32).to_le_bytes()))), "one is -1");
    assert_refused(read_images(fixture("plants.csv")), "neither an IDX nor a .npy");
}

#[test]
fn labels_are_the_same_in_every_format() {
    let longs = [10, 2, 10].map(i64::to_le_bytes).concat();
    for contents in [
        idx(&[3], &[10, 2, 10]),
        npy("<i8", false, "(3,)", &longs),
        b"10\n2\n10".into(),
        b"digit\n10\n2\n10".into(),
    ] {
        let file = file(contents);
        let classes = read_labels(&file, 3).unwrap();
        assert_eq!(classes.names, ["2", "10"]);
        assert_eq!(classes.labels, [Some(1), Some(0), Some(1)]);
        assert_refused(read_labels(&file, 9), "labels for 9 images");
    }
    assert_refused(read_labels(file(idx(&[2, 2], &[1, 0, 0, 1])), 2), "must be one column");
}

#[test]
fn labels_can_be_renumbered_for_a_model() {
    let classes = read_labels(file("big cat\ndog\nemu\n"), 3).unwrap();
    let (known, unseen) = classes.relabel(&["Dog".into(), "Big cat".into()]);
    assert_eq!(known.labels, [Some(1), Some(0), None]);
    assert_eq!(unseen, ["emu"]);
}
