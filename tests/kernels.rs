//! Every kernel against its twin, and every shader against the backends.

mod common;

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use naga::back::{hlsl, msl, pipeline_constants, spv};
use qualm::check::{Case, cases};
use qualm::kernel::{Launch, Tiling};

const TILINGS: [Tiling; 3] = [Tiling::Small, Tiling::Large, Tiling::Software];

#[test]
fn every_kernel_matches_its_twin() {
    let mut failures = Vec::new();
    for tiling in TILINGS {
        let device = common::gpu().with_tiling(tiling);
        for case in cases()
            .iter()
            .filter(|case| tiling == TILINGS[0] || case.launch(tiling) != case.launch(TILINGS[0]))
        {
            let fixture = case.fixture(2);
            match fixture.error_on(&device) {
                Ok(error) if error <= fixture.tolerance() => {}
                outcome => failures.push(format!("{} {:?} {tiling:?}: {outcome:?}", case.kernel, case.shape)),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_check_catches_a_wrong_value_a_missed_output_and_a_stray_write() {
    let case = Case::named("special_functions", Some([2, 5, 1])).unwrap();
    let source = case.launch(Tiling::Hardware).source();
    let last = "store_quad(args.results, 2u, id.x, select(vec4f(), ln_gamma(x), real));";
    assert!(source.contains(last));
    for fault in [last.replace("(x)", "(x) * 1.01"), String::new(), format!("{last} store(0u, x);")] {
        let fixture = case.fixture(2).with_shader(source.replace(last, &fault).leak());
        assert!(fixture.error_on(&common::gpu()).unwrap() > fixture.tolerance(), "{fault}");
    }
}

fn distinct_launches() -> Vec<Launch> {
    let mut seen = HashSet::new();
    let launches = cases().into_iter().flat_map(|case| TILINGS.map(|tiling| case.launch(tiling)));
    launches.filter(|launch| seen.insert((launch.source(), launch.constants.clone()))).collect()
}

#[test]
fn every_shader_file_has_a_case() {
    let sources: String = distinct_launches().iter().map(Launch::source).collect();
    for folder in ["shaders", "shaders/common", "shaders/loss"] {
        let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|path| path.is_file()) {
            assert!(sources.contains(&std::fs::read_to_string(&file).unwrap()), "{file:?}");
        }
    }
}

#[test]
fn every_shader_fits_the_default_limits_and_translates() {
    for launch in distinct_launches() {
        let (name, stage) = (launch.name, naga::ShaderStage::Compute);
        let module = naga::front::wgsl::parse_str(&launch.source()).expect(name);
        // Unpacking halves is core WGSL, though naga lists it as a capability.
        let capabilities = naga::valid::Capabilities::SHADER_FLOAT16_IN_FLOAT32;
        let info = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities)
            .validate(&module)
            .expect(name);
        let constants =
            launch.constants.iter().map(|&(name, value)| (name.to_owned(), f64::from(value))).collect();
        let (module, info) =
            pipeline_constants::process_overrides(&module, &info, Some((stage, "main")), &constants)
                .expect(name);

        let shared = module
            .global_variables
            .iter()
            .filter(|(_, global)| global.space == naga::AddressSpace::WorkGroup);
        let bytes: u32 = shared.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx())).sum();
        assert!(bytes <= 16_384, "{name} takes {bytes} bytes of workgroup memory");
        assert!(module.entry_points[0].workgroup_size.iter().product::<u32>() <= 256, "{name}");

        spv::write_vec(&module, &info, &spv::Options::default(), None).expect(name);
        let metal = msl::Options { lang_version: (2, 1), ..Default::default() };
        let (_, translation) = msl::write_string(&module, &info, &metal, &Default::default()).expect(name);
        assert!(translation.entry_point_names.iter().all(Result::is_ok), "{name}");
        let (mut text, options, pipeline) = (String::new(), hlsl::Options::default(), Default::default());
        let translation =
            hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).expect(name);
        assert!(translation.entry_point_names.iter().all(Result::is_ok), "{name}");
    }
}

/// naga lets such a barrier pass, and drivers may then hang or compute nonsense. Tint does not.
#[test]
#[ignore = "needs Node.js and fetches Tint; .ci/run runs it"]
fn no_barrier_is_in_control_flow_that_may_not_be_uniform() {
    let folder = env!("CARGO_TARGET_TMPDIR");
    let install = ["install", "--prefix", folder, "--no-save", "--ignore-scripts", "webgpu@0.6.2"];
    assert!(Command::new("npm").args(install).status().unwrap().success());

    let mut sources: Vec<String> = distinct_launches().iter().map(Launch::source).collect();
    let score = Case::named("certificate_score", None).unwrap().launch(Tiling::Hardware).source();
    sources.push(score.replace("workgroupBarrier();", "if thread > 0u { workgroupBarrier(); }"));
    let mut node = Command::new("node")
        .args(["--input-type=module", "--eval", include_str!("tint.mjs")])
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    node.stdin.take().unwrap().write_all(&serde_json::to_vec(&sources).unwrap()).unwrap();
    let mut errors: Vec<Option<String>> =
        serde_json::from_slice(&node.wait_with_output().unwrap().stdout).unwrap();

    assert_eq!(errors.len(), sources.len());
    assert!(errors.pop().unwrap().unwrap().contains("uniform control flow"));
    let errors: Vec<String> = errors.into_iter().flatten().collect();
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}
