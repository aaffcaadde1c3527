//! A batch on scripted models that take 250 ms, beside the time that those delays alone need.
//!
//! Needs GNU `time`. `JEVEX` names another binary to measure.

mod slow_models;

use std::time::Instant;

const ROWS: usize = 2_000;
const JOBS: usize = 64;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rows"), format!("{}\n", slow_models::REQUEST).repeat(ROWS)).unwrap();
    let mut command = tokio::process::Command::new("time");
    command.args(["-f", "%M", &slow_models::jevex(), "batch", "rows", "--jobs", &JOBS.to_string()]);
    slow_models::attach(command.current_dir(&folder)).await;
    let began = Instant::now();
    let output = command.output().await.unwrap();
    let (took, stderr) = (began.elapsed(), String::from_utf8_lossy(&output.stderr));
    assert!(stderr.contains(&format!("{ROWS} answer,")), "{stderr}");
    let needed = slow_models::delays(JOBS);
    println!("{ROWS} requests: {took:.1?}; the delays need {needed:.1?}; ratio {:.2}", took.div_duration_f64(needed));
    println!("largest process: {} KB", stderr.lines().last().unwrap());
}
