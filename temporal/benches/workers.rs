//! The same batch on one worker and on four. Each takes one run at a time, as on the embedded model, from scripted
//! models that need a second for each reply.

#[allow(dead_code)]
#[path = "../tests/fleet/lab.rs"]
mod lab;

use std::time::{Duration, Instant};

const RUNS: usize = 24;

async fn batch(workers: usize) -> Duration {
    let lab = lab::Lab::new(Duration::from_secs(1), 0.0).await;
    let _workers = futures::future::join_all((0..workers).map(|_| lab.worker(1, &["--allow", "bank.pay"]))).await;
    lab.put_rows("rows.txt", RUNS);
    let began = Instant::now();
    lab.client(&["batch", "rows.txt", "--id", "all"]).await.ended(0, "answer");
    assert_eq!(lab.paid().len(), RUNS);
    began.elapsed()
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (one, four) = (batch(1).await, batch(4).await);
    println!("{RUNS} runs on one worker: {one:.1?}; on four: {four:.1?}; ratio {:.2}", one.div_duration_f64(four));
}
