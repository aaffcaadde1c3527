//! Workers that die, pause, stop, or have the wrong store.

use std::time::Duration;

use tokio::process::Command;
use tokio::time::sleep;

use crate::ALLOWED;
use crate::lab::{Lab, free_port, quiet, until};

const RUNS: usize = 200;

/// The moments come from `JEVEX_SEED`, though the workers' pace makes each run of this test another.
async fn pay_all_while_workers_fail(lab: &Lab) {
    let mut random = fastrand::Rng::with_seed(std::env::var("JEVEX_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut moment = || (random.usize(10..100), Duration::from_millis(random.u64(0..200)));
    let (killing, pausing, pause) = (moment(), moment(), Duration::from_millis(random.u64(7_000..12_000)));
    let reach = async |(payments, later)| {
        until(async || lab.paid().len() >= payments).await;
        sleep(later).await;
    };
    let (killed, paused, _last) =
        tokio::join!(lab.worker(6, &ALLOWED), lab.worker(6, &ALLOWED), lab.worker(6, &ALLOWED));
    lab.put_rows("rows.txt", RUNS);
    let kill = async {
        reach(killing).await;
        killed.signal("KILL");
    };
    let pause = async {
        reach(pausing).await;
        paused.signal("STOP");
        sleep(pause).await;
        paused.signal("CONT");
    };
    let (batch, (), ()) = tokio::join!(lab.client(&["batch", "rows.txt", "--id", "all"]), kill, pause);
    let rows = batch.lines();
    assert_eq!(rows.len(), RUNS, "{}", batch.stderr);

    let (paid, mut doubts) = (lab.paid(), [0, 0]);
    for (n, row) in rows.iter().enumerate() {
        let times = paid.iter().filter(|account| **account == format!("AC{n}")).count();
        if row["status"] == "answer" {
            assert_eq!(times, 1, "{row}");
            continue;
        }
        assert!(times <= 1 && row["status"] == "needs_approval" && row["writes"][0]["outcome"] == "unknown", "{row}");
        // The person looks at the bank.
        let settled = lab.answer(["approve", "decline"][times], row).await;
        assert!(settled.code != 1 && settled.lines()[0]["pending"].is_null(), "{}{}", settled.stdout, settled.stderr);
        doubts[times] += 1;
    }
    let mut paid = lab.paid();
    paid.sort_by_key(|account| account[2..].parse::<usize>().unwrap());
    assert_eq!(paid, Vec::from_iter((0..RUNS).map(|n| format!("AC{n}"))));
    println!("in doubt: {} that had not reached the bank, and {} that had", doubts[0], doubts[1]);
}

#[tokio::test]
async fn no_write_happens_twice_on_a_shared_folder() {
    pay_all_while_workers_fail(&Lab::new(Duration::from_millis(50), 0.3).await).await;
}

#[tokio::test]
async fn no_write_happens_twice_on_s3() {
    let mut lab = Lab::new(Duration::from_millis(50), 0.3).await;
    let (port, data) = (free_port(), tempfile::tempdir().unwrap());
    let keys = [("AWS_ACCESS_KEY_ID", "tester".to_owned()), ("AWS_SECRET_ACCESS_KEY", "not-a-secret".to_owned())];
    let mut server = Command::new("weed");
    server.args(["server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-dir=."]);
    server.args(["-master.volumeSizeLimitMB=64", "-volume.max=32", &format!("-s3.port={port}")]);
    for part in ["master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"]
    {
        server.arg(format!("-{part}={}", free_port()));
    }
    server.arg(format!("-s3.port.grpc={}", free_port()));
    let _server = quiet(server.current_dir(&data).envs(keys.clone())).spawn().unwrap();
    lab.variables.extend(keys);
    lab.variables.extend([
        ("AWS_ENDPOINT", format!("http://127.0.0.1:{port}")),
        ("AWS_ALLOW_HTTP", "true".into()),
        ("JEVEX_STORE", "s3://traces/team".into()),
    ]);
    // The first command that reaches the server makes the store.
    until(async || lab.client(&["run", " "]).await.stderr.contains("empty")).await;
    pay_all_while_workers_fail(&lab).await;
    assert!(!lab.path("store").exists());
    crate::consents::pass_five_megabytes(&lab).await;
}

#[tokio::test]
async fn a_write_in_doubt_goes_to_a_person_though_it_is_allowed() {
    let lab = Lab::new(Duration::ZERO, 4.0).await;
    let first = lab.worker(1, &ALLOWED).await;
    let take_over = async {
        until(async || lab.paid().len() == 1).await;
        first.signal("STOP");
        lab.worker(1, &ALLOWED).await
    };
    let (run, _second) = tokio::join!(lab.client(&["run", "Pay AC1", "--id", "one"]), take_over);
    let held = run.ended(2, "needs_approval");
    assert_eq!(held["writes"][0]["outcome"], "unknown");
    first.signal("CONT");
    until(async || first.said().contains("another worker has taken the run over")).await;
    assert_eq!(lab.client(&["show", "one"]).await.ended(2, "needs_approval"), held);
    assert_eq!(lab.paid(), ["AC1"]);
}

#[tokio::test]
async fn a_paused_worker_does_not_go_on_with_a_run_that_was_cancelled_meanwhile() {
    let lab = Lab::new(Duration::from_secs(3), 0.0).await;
    let first = lab.worker(1, &ALLOWED).await;
    let cancel = async {
        until(async || lab.model_calls().await == 3).await;
        first.signal("STOP");
        let (_second, cancelled) = tokio::join!(lab.worker(1, &[]), lab.client(&["cancel", "one"]));
        cancelled.ended(0, "interrupted");
    };
    tokio::join!(lab.client(&["run", "Pay AC1", "--id", "one"]), cancel);
    first.signal("CONT");
    until(async || first.said().contains("another worker has taken the run over")).await;
    assert!(lab.paid().is_empty());
}

#[tokio::test]
async fn a_worker_that_is_told_to_stop_hands_its_run_on() {
    let lab = Lab::new(Duration::from_secs(4), 0.0).await;
    let mut first = lab.worker(1, &ALLOWED).await;
    let replace = async {
        until(async || lab.model_calls().await > 0).await;
        first.signal("TERM");
        assert!(first.child.wait().await.unwrap().success(), "{}", first.said());
        lab.worker(1, &ALLOWED).await
    };
    let (run, second) = tokio::join!(lab.client(&["run", "Read the statement. Pay AC1", "--id", "one"]), replace);
    run.ended(0, "answer");
    assert!(second.said().contains("one: answer"));
    assert_eq!(lab.paid(), ["AC1"]);
}

#[tokio::test]
async fn a_worker_with_another_store_leaves_the_run_alone() {
    let mut lab = Lab::new(Duration::ZERO, 0.0).await;
    let stray = lab.worker(1, &ALLOWED).await;
    lab.variables.push(("JEVEX_STORE", "elsewhere".into()));
    let replace = async {
        until(async || stray.said().contains("another store")).await;
        assert_eq!(lab.model_calls().await, 0);
        drop(stray);
        lab.worker(1, &ALLOWED).await
    };
    tokio::join!(lab.client(&["run", "Pay AC1"]), replace).0.ended(0, "answer");
}

#[tokio::test]
async fn a_store_that_ignores_the_condition_is_refused() {
    let mut lab = Lab::new(Duration::ZERO, 0.0).await;
    let careless = wiremock::ResponseTemplate::new(200).insert_header("etag", "1");
    wiremock::Mock::given(wiremock::matchers::method("PUT")).respond_with(careless).mount(&lab.models).await;
    lab.variables.extend([
        ("AWS_ACCESS_KEY_ID", "tester".into()),
        ("AWS_SECRET_ACCESS_KEY", "not-a-secret".into()),
        ("AWS_ENDPOINT", lab.models.uri()),
        ("AWS_ALLOW_HTTP", "true".into()),
    ]);
    lab.client(&["run", "Pay AC1", "--store", "s3://traces"]).await.failed_with("If-None-Match");
}

#[tokio::test]
async fn a_worker_whose_server_has_gone_leaves_the_run_to_another() {
    let lab = Lab::new(Duration::ZERO, 0.0).await;
    let broken = lab.worker(1, &ALLOWED).await;
    let bank = std::fs::read_to_string(lab.path("bank.json")).unwrap();
    lab.put("bank.json", "It cannot start on this.");
    assert!(Command::new("pkill").arg("-f").arg(lab.path("bank.json")).status().await.unwrap().success());
    let replace = async {
        until(async || broken.said().contains("one: ")).await;
        assert_eq!(lab.model_calls().await, 0, "{}", broken.said());
        drop(broken);
        lab.put("bank.json", bank);
        lab.worker(1, &ALLOWED).await
    };
    tokio::join!(lab.client(&["run", "Pay AC1", "--id", "one"]), replace).0.ended(0, "answer");
    assert_eq!(lab.paid(), ["AC1"]);
}
