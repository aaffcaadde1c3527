//! `jevex eval compare`, and what an evaluation leaves for people and for CI.

use wiremock::ResponseTemplate;

use crate::world::*;

const RIGHT: &str = "They cost 36 EUR.";
const WRONG: &str = "They cost 12 EUR.";
const STOP: &str = "";

/// One case for each answer, in the folder `out`.
async fn evaluate(world: &World, out: &str, answers: &[&str]) {
    let case = |number| format!("[[case]]\nname = '<b>{number}'\nrequest = '{NOTEBOOKS} {number}'\nnumber = 36\n");
    world.put("suite.toml", (100..100 + answers.len()).map(case).collect::<String>());
    for answer in answers {
        match *answer {
            STOP => world.script(&["unsupported"], &[]),
            _ => world.script(&[READ_PRICES, "math.multiply", "answer"], &["[12, 3]", answer]),
        }
    }
    world.jevex(&["eval", "suite.toml", "--out", out]).await;
    world.forget_script();
}

#[tokio::test]
async fn any_case_that_is_worse_is_a_regression_and_a_wrong_answer_is_worse_than_a_stop() {
    let world = World::new().await;
    evaluate(&world, "a", &[RIGHT, STOP]).await;
    for (out, answers, codes, line) in [
        ("same", &[RIGHT, STOP][..], [0, 0], "B is better: 0. Worse: 0."),
        ("gain", &[RIGHT, RIGHT], [0, 0], "better   <b>101: from stop to pass"),
        ("swap", &[STOP, RIGHT], [2, 0], "worse    <b>100: from pass to stop"),
        ("lies", &[RIGHT, WRONG], [2, 2], "from stop to wrong answer\n           it lacks the number 36"),
        ("fewer", &[RIGHT], [0, 0], "alone    <b>101: from stop to no run"),
    ] {
        evaluate(&world, out, answers).await;
        let ran = world.jevex(&["eval", "compare", "a", out]).await;
        let overall = world.jevex(&["eval", "compare", "a", out, "--overall"]).await;
        assert!([ran.code, overall.code] == codes && ran.stdout.contains(line), "{out}: {}{}", ran.stdout, ran.stderr);
        assert!(ran.stdout.contains("USD per 1,000 runs") && ran.stdout.contains("Writer tokens read"));
    }
    world.intercept(DECIDER, 1, ResponseTemplate::new(401)).await;
    evaluate(&world, "down", &[STOP, STOP]).await;
    world.jevex(&["eval", "compare", "a", "down"]).await.failed_with("some cases are not compared");
    world.jevex(&["eval", "compare", "down", "swap"]).await.failed_with("some cases are not compared");
    world.jevex(&["eval", "compare", "a", "documents"]).await.failed_with("Name the --out folder");
}

#[tokio::test]
async fn results_of_the_first_release_can_be_compared() {
    let world = World::new().await;
    let old = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1/evaluation/results");
    let ran = world.jevex(&["eval", "compare", old, old, "--out", "page.html"]).await;
    assert!(ran.code == 0 && ran.stdout.contains("Worse: 0."), "{}", ran.stderr);
    world.put("page.html", "Mine");
    world.jevex(&["eval", "compare", old, old, "--out", "page.html"]).await.failed_with("not a page as jevex left it");
}

#[tokio::test]
async fn the_pages_put_failures_first_and_every_link_leads_to_a_file() {
    let world = World::new().await;
    evaluate(&world, "old runs/a#1", &[RIGHT, RIGHT, RIGHT]).await;
    evaluate(&world, "b", &[RIGHT, STOP, WRONG]).await;
    world.jevex(&["eval", "compare", "old runs/a#1", "b"]).await;
    for (name, order, links) in
        [("report.html", ["102", "101", "100"], 3), ("comparison.html", ["101", "102", "100"], 8)]
    {
        let page = world.read(&format!("b/{name}"));
        assert!(order.map(|case| page.find(&format!("b&#62;{case}")).unwrap()).is_sorted() && !page.contains("<b>10"));
        let base = url::Url::from_file_path(world.path("b/page")).unwrap();
        let targets = page.split("href=\"").skip(1).map(|rest| base.join(rest.split('"').next().unwrap()).unwrap());
        let pages = targets.map(|url| std::fs::read_to_string(url.to_file_path().unwrap()).unwrap());
        assert_eq!(pages.filter(|page| page.starts_with("<!doctype html>")).count(), links, "{name}");
    }
}

#[tokio::test]
async fn junit_is_well_formed_whatever_a_model_wrote_and_replaces_no_file_of_the_users() {
    let world = World::new().await;
    evaluate(&world, "out", &[RIGHT, "12 EUR ]]> <a> & \u{1b}\u{0}\u{ffff}", STOP]).await;
    let count = "import xml.etree.ElementTree as x; r = x.parse('out/junit.xml'); \
        print(r.find('testsuite').get('failures'), [f.get('type') for f in r.iter('failure')], len(list(r.iter('testcase'))))";
    let read = world.ran(world.program("python3").args(["-c", count]).output().await.unwrap());
    assert_eq!(read.stdout, "2 ['wrong answer', 'stop'] 3\n", "{}", read.stderr);
    world.put("out/junit.xml", "<mine/>");
    assert_eq!(world.jevex(&["eval", "suite.toml", "--out", "out"]).await.code, 0);
    assert_eq!(world.read("out/junit.xml"), "<mine/>");
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn in_chromium_the_report_and_the_comparison_fit_a_phone() {
    let world = World::new().await;
    evaluate(&world, "a", &[RIGHT, STOP]).await;
    evaluate(&world, "b", &[&format!("12 EUR {}", "a".repeat(200)), RIGHT]).await;
    world.jevex(&["eval", "compare", "a", "b"]).await;
    for page in ["b/report.html", "b/comparison.html"] {
        let check = "document.title = this.contentDocument.documentElement.scrollWidth <= 340";
        world.put("probe.html", format!("<iframe width=340 src={page} onload=\"{check}\"></iframe>"));
        let seen = world.in_chromium("probe.html").await;
        assert!(seen.contains("<title>true</title>"), "{page}: {seen}");
    }
}
