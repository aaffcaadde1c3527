//! The notebook request on instant scripted models, as a whole process, beside Python's start.
//!
//! Needs `python3` and GNU `time`. `JEVEX` names another binary to measure.

#[allow(dead_code)]
#[path = "../tests/command/world.rs"]
mod world;

use std::time::Instant;

use world::{NOTEBOOKS, World};

const RUNS: usize = 41;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let world = World::new().await;
    let jevex = std::env::var("JEVEX").unwrap_or(env!("CARGO_BIN_EXE_jevex").into());
    // A version manager's launcher would make Python look slower than it is.
    let python =
        std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]).output();
    let python = String::from_utf8(python.unwrap().stdout).unwrap();
    let commands = [vec![&*jevex, NOTEBOOKS], vec![&python, "-c", "import asyncio, json, ssl"]];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        world.script_notebooks();
        for (command, times) in commands.iter().zip(&mut times) {
            let began = Instant::now();
            assert!(world.program(command[0]).args(&command[1..]).output().await.unwrap().status.success());
            times.push(began.elapsed());
        }
    }
    let [ours, theirs] = times.map(|mut times| *times.select_nth_unstable(RUNS / 2).1);
    println!("median of {RUNS}: jevex {ours:.1?}, Python {theirs:.1?}, ratio {:.2}", ours.div_duration_f64(theirs));
    world.script_notebooks();
    let measured = world.ran(world.program("time").args(["-f", "%M"]).args(&commands[0]).output().await.unwrap());
    println!("largest process: {} KB", measured.stderr.lines().last().unwrap());
}
