//! `jevex trace html`.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

async fn page(world: &World) -> String {
    assert_eq!(world.jevex(&["trace", "html", "run.jsonl", "--out", "run.html"]).await.code, 0);
    std::fs::read_to_string(world.path("run.html")).unwrap()
}

/// A run with markup and terminal escapes in its request, a file's name, a tool's name and a result.
async fn hostile(world: &World) -> Ran {
    let hostile = "<script>document.title='run'</script><img src=x>\u{1b}[2J\u{9b}\u{202e}";
    let (file, name) = ("<img src=f>\u{1b}[1m.md", "<img>\u{1b}[3m");
    world.put(&format!("documents/{file}"), format!("Fee: 7 {hostile}"));
    world.serve("own", json!({ "tools": [with(tool(name, json!({})), json!({ "text": hostile }))] }));
    world.script(&[&format!("documents.read_document {file}"), &format!("own.{name}"), "answer"], &["7 <img>\u{1b}[m"]);
    world.ask(hostile, &[]).await
}

#[tokio::test]
async fn the_page_shows_each_step_and_links_each_figure_to_its_line() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "math.multiply@0.8", "answer"], &["[12, 3]", "Three notebooks at 12 EUR cost 36 EUR."]);
    world.run(&[NOTEBOOKS]).await.ended(0, "answer");
    let page = page(&world).await;
    let target = |figure: &str| {
        let anchor = page.split(&format!("\">{figure}</a>")).next().unwrap().rsplit("href=\"#").next().unwrap();
        page.split(&format!("id=\"{anchor}\" tabindex=\"-1\">"))
            .nth(1)
            .unwrap()
            .split('<')
            .next()
            .unwrap()
            .to_lowercase()
    };
    assert!(target("12").contains("notebook") && target("36") == "36" && target("Three") == NOTEBOOKS.to_lowercase());
    for part in
        ["2. math.multiply", "<span>0.80</span>", "Product of 12", "execute", "<td>600</td>", "<td>0.000025 USD</td>"]
    {
        assert!(page.contains(part), "{part}");
    }
    world.jevex(&["trace", "html", "run.jsonl", "--out", "run.jsonl"]).await.failed_with("never overwritten");
}

#[tokio::test]
async fn markup_and_escapes_stay_text_in_the_page_and_on_the_terminal() {
    let world = World::new().await;
    let ran = hostile(&world).await;
    assert_eq!(ran.ended(0, "answer").results().len(), 2);
    let page = page(&world).await;
    assert!(!page.contains("<script") && !page.contains("<img") && page.contains("&#60;img src=f&#62;"));
    let mut shown = vec![page, ran.stdout, ran.stderr];
    for command in [
        &["trace", "show", "run.jsonl", "--full"][..],
        &["trace", "replay", "run.jsonl", "--json"],
        &["resume", "run.jsonl"],
    ] {
        let Ran { stdout, stderr, .. } = world.jevex(command).await;
        shown.push(stdout + &stderr);
    }
    assert!(shown.iter().all(|text| !text.is_empty() && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}'])));
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn in_chromium_the_page_fits_a_phone_runs_nothing_and_its_links_lead_somewhere() {
    let world = World::new().await;
    hostile(&world).await;
    page(&world).await;
    let probe = "<iframe width=340 src=run.html onload=\"const d = this.contentDocument, links = [...d.links]; \
        document.title = [d.documentElement.scrollWidth <= 340, d.scripts.length + d.images.length, \
        links.length > 0 && links.every(a => d.getElementById(a.hash.slice(1)))]\"></iframe>";
    world.put("probe.html", probe);
    let seen = world.in_chromium("probe.html").await;
    assert!(seen.contains("<title>true,0,true</title>"), "{seen}");
}

#[tokio::test]
async fn the_page_prices_only_listed_models_and_charges_no_decision_with_a_wait_for_them() {
    struct Slow(jevex::Jev);

    #[jevex::async_trait]
    impl jevex::Decider for Slow {
        fn name(&self) -> String {
            "small (embedded)".into()
        }

        async fn prepare(&self) -> Result<(), jevex::ModelError> {
            tokio::time::sleep(std::time::Duration::from_millis(250)).await;
            Ok(())
        }

        async fn decide(&self, request: &jevex::Request) -> Result<jevex::Reply, jevex::ModelError> {
            self.0.decide(request).await
        }
    }

    let world = World::new().await;
    world.script(&["answer"], &["Hello."]);
    let decider = Slow(jevex::Jev::new(&world.server.uri(), None, "d").unwrap());
    let writer = jevex::OpenAi::new(&(world.server.uri() + "/v1"), None, "unlisted").unwrap();
    let agent = jevex::Agent::builder().decider(decider).writer(writer).build().unwrap();
    agent.run_traced("Say hello.", world.path("run.jsonl")).await.unwrap();
    let ran = world.jevex(&["trace", "html", "run.jsonl", "--out", "run.html"]).await;
    let kinds: Vec<_> = ran.trace.iter().take(4).map(|record| record["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["start", "setup", "notice", "decider_call"]);
    let page = world.read("run.html");
    assert!(page.contains("<td>none</td>") && page.contains("<td>unknown</td>") && !page.contains("USD"), "{page}");
}
