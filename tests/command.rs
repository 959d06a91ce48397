//! The `qualm` command, as a script would use it.

mod common;

use std::process::{Command, Output};

use common::Random;
use serde_json::Value;

/// A folder to run the command in.
struct Desk(tempfile::TempDir);

impl Desk {
    /// With `houses.csv`, whose price and rent follow the area, and whose kind follows the town.
    fn new() -> Self {
        let (desk, mut random) = (Self(tempfile::tempdir().unwrap()), Random::new(1));
        let row = |row: usize| {
            let (area, town) = (random.uniform(30.0, 130.0), ["Cork", "Ennis", "Sligo"][row % 3]);
            let kind = ["=flat", "house", "house"][row % 3];
            format!(
                "{area:.1},{town},{},{kind},{:.0},{:.1}\n",
                1 + row % 4,
                3.0 * area + 10.0 * random.normal(),
                area / 2.0 + random.normal()
            )
        };
        desk.write(
            "houses.csv",
            "area,town,rooms,kind,price,rent\n".to_owned() + &(0..300).map(row).collect::<String>(),
        );
        desk
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_qualm"));
        command.args(line.split(' ')).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    fn refuses(&self, line: &str, cause: &str) {
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{line}: {message}");
    }
}

#[test]
fn a_table_goes_from_fit_to_a_report() {
    let desk = Desk::new();
    let summary = desk.run("fit houses.csv --target price --ignore rent -o m");
    assert!(
        summary.contains("regression") && summary.contains("300 used") && summary.contains("95% intervals"),
        "{summary}"
    );

    desk.write("new.csv", "ID,Kind,Rooms,Town,Area\n=a1,house,2,Ennis,80\nb2,house,2,Paris,80\n");
    let csv = desk.run("predict m new.csv --keep ID --quantiles 0.025,0.9");
    let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0], ["ID", "median", "lower", "upper", "novelty", "novel", "q0.025", "q0.9"]);
    assert_eq!((rows[1][0], rows[1][2], rows[1][5], rows[2][5]), ("'=a1", rows[1][6], "false", "true"));
    assert!((rows[1][1].parse::<f64>().unwrap() - 240.0).abs() < 12.0, "{csv}");

    desk.write("gap.csv", "area,town,rooms,kind\n80,Cork,2,house\n,,,\n90,Cork,2,house\n");
    let warnings = desk.command("predict m gap.csv").output().unwrap().stderr;
    assert!(String::from_utf8(warnings).unwrap().contains("skipped, the first at line 3"));

    let figures = desk.json("evaluate m houses.csv --report report.html --unfamiliar new.csv");
    assert!(figures["coverage"].as_f64().unwrap() > 0.92 && figures["auroc"].is_f64(), "{figures}");
    assert!(
        String::from_utf8(desk.read("report.html"))
            .unwrap()
            .contains("the rows that the model was fitted on")
    );
}

#[test]
fn several_targets_on_the_gpu_take_exactly_the_epochs_asked_for() {
    let desk = Desk::new();
    let fitted =
        desk.json("fit houses.csv --target 5,rent --hidden 16 --epochs 3 --batch-size 25 --device gpu -o m");
    assert_eq!(fitted["steps"], 3 * (300 - fitted["held_out_rows"].as_u64().unwrap()).div_ceil(25));
    assert!(!fitted["device"].as_str().unwrap().starts_with("cpu"));
    desk.run("predict m houses.csv --device gpu -o out.csv");
    let csv = String::from_utf8(desk.read("out.csv")).unwrap();
    assert!(csv.starts_with(
        "price_median,price_lower,price_upper,rent_median,rent_lower,rent_upper,novelty,novel\n"
    ));
    assert_eq!(csv.lines().count(), 301);
    assert!(desk.json("evaluate m houses.csv")["targets"]["rent"]["rmse"].is_f64());
}

#[test]
fn words_are_classified_and_features_alone_get_novelty() {
    let desk = Desk::new();
    assert!(desk.run("fit houses.csv --target kind --epochs 30 -o m").contains("classification"));
    assert!(
        desk.run("predict m houses.csv")
            .starts_with("label,confidence,uncertainty,set,novelty,novel,p_=flat,p_house\n'=flat,")
    );
    assert_eq!(desk.json("evaluate m houses.csv --report report.html")["accuracy"], 1.0);

    desk.run("fit houses.csv --task novelty -o n");
    desk.write("odd.csv", "area,town,rooms,kind,price,rent\n40,Cork,1,=flat,390,20\n");
    let csv = desk.run("predict n odd.csv");
    assert!(csv.starts_with("novelty,novel\n") && csv.ends_with(",true\n"), "{csv}");
}

#[test]
fn a_later_date_alone_is_not_novel() {
    let (desk, mut random) = (Desk::new(), Random::new(2));
    // The counter rises with the date, so a later date with an old count is a pair never seen.
    let days: Vec<_> = (0..336)
        .map(|day| (day / 28 + 1, day % 28 + 1, f64::from(day) + random.normal(), random.normal()))
        .collect();
    let table = |year: u32| {
        days.iter().fold("date,counter,y\n".to_owned(), |text, (month, day, counter, y)| {
            text + &format!("{year}-{month:02}-{day:02},{counter},{y}\n")
        })
    };
    desk.write("then.csv", table(2001));
    desk.write("later.csv", table(2029));
    assert!(desk.run("fit then.csv --target y --epochs 20 -o m").contains("the latest"));
    let novel = |file: &str| desk.run(&format!("predict m {file}")).matches("true").count();
    assert!(novel("later.csv") <= novel("then.csv") + 10, "{} and {}", novel("later.csv"), novel("then.csv"));
}

#[test]
fn images_come_from_idx_files() {
    let desk = Desk::new();
    let pixels = (0..100u32).flat_map(|image| {
        (0..64).map(move |pixel| if pixel / 32 == image % 2 { 200 } else { (pixel * image % 50) as u8 })
    });
    desk.write(
        "images",
        [0, 0, 8, 3, 0, 0, 0, 100, 0, 0, 0, 8, 0, 0, 0, 8].into_iter().chain(pixels).collect::<Vec<u8>>(),
    );
    desk.write(
        "labels",
        [0, 0, 8, 1, 0, 0, 0, 100].into_iter().chain([3, 7].repeat(50)).collect::<Vec<u8>>(),
    );
    desk.run("fit images --labels labels --epochs 10 -o m");
    assert!(desk.run("predict m images").lines().nth(2).unwrap().starts_with("7,"));
    assert_eq!(desk.json("evaluate m images --labels labels")["accuracy"], 1.0);
    desk.refuses("fit images -o m", "--labels");
}

#[test]
fn errors_name_their_cause_and_lose_nothing() {
    let desk = Desk::new();
    let houses = desk.read("houses.csv");
    desk.write("ragged.csv", "a,b\n1,2.5\n3\n4,5.5\n");
    desk.write("short.csv", "a,b\n1,2.5\n3,4.5\n7,1.5\n");
    desk.refuses("fit absent.csv --target b -o m", "absent.csv");
    desk.refuses("fit houses.csv --target cost -o m", "cost");
    desk.refuses("fit ragged.csv --target b -o m", "line 3");
    desk.refuses("fit short.csv --target b -o m", "too few rows");
    desk.refuses("fit houses.csv --target rooms -o m", "--task");
    desk.refuses("fit houses.csv --target price -o m --device nonesuch", "nonesuch");
    desk.refuses("fit houses.csv --target price -o absent/m", "cannot write");
    desk.refuses("fit houses.csv --target price -o ./houses.csv", "is an input");
    desk.refuses("fit houses.csv --target price -o short.csv", "looks like data");
    desk.refuses("fit houses.csv --target price -o m --resume", "nothing to resume");

    desk.run("fit houses.csv --target price --epochs 1 -o m");
    let model = desk.read("m");
    desk.refuses("fit houses.csv --target price --epochs 9 --learning-rate 1e30 -o m", "diverged");
    desk.refuses("predict m houses.csv -o m", "is an input");
    desk.refuses("evaluate m houses.csv --report houses.csv", "is an input");
    desk.refuses("predict m houses.csv --level 0.999", "999 calibration rows");
    desk.refuses("predict m houses.csv --level 95", "between 0 and 1");
    desk.refuses("predict houses.csv m", "not safetensors");
    desk.refuses("predict m short.csv -o houses.csv", "area");
    assert_eq!((desk.read("m"), desk.read("houses.csv")), (model, houses));
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_a_model_and_resuming_gives_the_same_file() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let (desk, fit) =
        (Desk::new(), "fit houses.csv --target price --ignore rent --hidden 128,128 --epochs 1500 -o");
    let mut child =
        desk.command(&format!("{fit} broken")).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(messages.any(|line| line.unwrap().starts_with("device:")));
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    assert!(child.wait().unwrap().success());
    assert_eq!(desk.run("predict broken houses.csv").lines().count(), 301);

    desk.refuses(&format!("{fit} broken"), "--resume");
    desk.run(&format!("{fit} broken --resume"));
    desk.run(&format!("{fit} whole"));
    assert!(desk.read("broken") == desk.read("whole"));
}

#[test]
fn a_light_model_is_exported_and_a_heavy_one_refused() {
    let desk = Desk::new();
    desk.run("fit houses.csv --target price --epochs 1 --hidden 128,128 -o heavy");
    desk.refuses("export heavy --wgsl", "--preset realtime");
    desk.run("fit houses.csv --target price --preset realtime -o light");
    desk.run("export light --wgsl -o light.wgsl --group 2");
    for source in [desk.run("export light --wgsl"), String::from_utf8(desk.read("light.wgsl")).unwrap()] {
        assert!(source.contains("multiply-adds") && source.contains("// input 0: \"area\""));
        naga::valid::Validator::new(Default::default(), Default::default())
            .validate(&naga::front::wgsl::parse_str(&source).unwrap())
            .unwrap();
    }
    // The first weight is the centre of the first input, in the file's own units.
    assert!((f32::from_le_bytes(desk.read("light.bin")[..4].try_into().unwrap()) - 80.0).abs() < 5.0);
}

#[test]
fn the_demo_draws_its_picture() {
    let desk = Desk::new();
    assert!(desk.run("demo -o pictures").contains("95% interval"));
    assert!(
        desk.read("pictures/toy.png").starts_with(b"\x89PNG")
            && desk.read("pictures/toy.svg").starts_with(b"<svg")
    );
}

#[test]
fn the_benchmark_checks_a_users_shader_before_timing_it() {
    let (desk, bench) = (Desk::new(), "bench --kernel dense_backward --shape 9,8,7 --device gpu");
    let source = desk.run(&format!("{bench} --print-shader"));
    desk.write("right.wgsl", &source);
    desk.write("wrong.wgsl", source.replace("inputs[3] > vec4f()", "inputs[3] < vec4f()"));
    desk.refuses(&format!("{bench} --shader wrong.wgsl"), "is wrong");
    assert_eq!(desk.json(&format!("{bench} --shader right.wgsl"))["kernels"][0]["error"], 0.0);
    assert!(desk.run("completions bash").contains("--quantiles"));
}
