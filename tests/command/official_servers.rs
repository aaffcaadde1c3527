//! The reviewed recipes, on the real servers that `scripts/servers` installs.

use serde_json::json;
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use crate::world::*;

const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios");

async fn with_repository() -> World {
    let world = World::new().await;
    assert!(world.program(&format!("{SCENARIOS}/repository.sh")).arg("repo").status().await.unwrap().success());
    world.put("home/.gitconfig", "[user]\nname = Test\nemail = test@example.org\n");
    // Under other names, as in many people's settings.
    let config = std::fs::read_to_string(format!("{SCENARIOS}/servers.json")).unwrap();
    let config =
        config.replace("${PROGRAMS}", &std::env::var("JEVEX_SERVERS").unwrap()).replace("\"filesystem\"", "\"fs\"");
    world.put("mcp.json", config.replace("${REPOSITORY}", world.path("repo").to_str().unwrap()));
    world
}

/// Runs the script to an answer, and checks that every call succeeded.
async fn drive(world: &World, request: &str, flags: &str, choices: &[&str], texts: &[&str]) -> Ran {
    world.script(&[choices, &["answer"]].concat(), &[texts, &["Done."]].concat());
    let flags = flags.split(' ').chain(["--mcp-config", "mcp.json"]);
    let ran = world.run(&[request].into_iter().chain(flags).collect::<Vec<_>>()).await;
    let succeeded = ran.ended(0, "answer").records("observation").iter().filter(|seen| seen["ok"] == true).count();
    assert_eq!(succeeded, choices.len(), "{}", ran.stderr);
    ran
}

#[tokio::test]
#[ignore = "needs JEVEX_SERVERS, the folder that scripts/servers prints"]
async fn every_reviewed_recipe_fits_its_server_and_leaks_nothing() {
    let ran = with_repository()
        .await
        .jevex(&["catalog", "check", "--mcp-config", "mcp.json", "--servers", "fs,git,fetch,time"])
        .await;
    assert!(ran.code == 0 && ran.stdout.contains("24 recipes fit"), "{}{}", ran.stdout, ran.stderr);
}

#[tokio::test]
#[ignore = "needs JEVEX_SERVERS, the folder that scripts/servers prints"]
async fn files_are_listed_picked_read_and_written() {
    let world = with_repository().await;
    let [source, settings] = ["repo/src", "repo/config/app.toml"].map(|name| world.path(name).display().to_string());
    let (list, read, facts) = (
        format!("fs.list_directory {source}"),
        format!("fs.read_text_file {settings}"),
        format!("fs.get_file_info {settings}"),
    );
    let choices = ["fs.directory_tree", &list, &read, &facts, "fs.search_files"];
    let ran = drive(&world, "Which port is set?", "--servers fs", &choices, &["**/*.py"]).await;
    assert_eq!(ran.results()[2], "port = 8412\nretry_limit = 7\n");
    assert!(!ran.results()[0].contains(".git") && ran.results()[4].contains("cache.py"));

    let choices =
        ["fs.create_directory", "fs.write_file notes/a.txt", "fs.edit_file notes/a.txt", "fs.move_file (write)"];
    let texts =
        ["notes", "one\ntwo", r#"[{"old": "two", "new": "three"}]"#, r#"{"from": "notes/a.txt", "to": "b.txt"}"#];
    let flags = "--servers fs --allow fs.*,fs.write_file,fs.edit_file,fs.move_file";
    drive(&world, "Make notes, count in notes/a.txt and move that to b.txt.", flags, &choices, &texts).await;
    assert_eq!(std::fs::read_to_string(world.path("repo/b.txt")).unwrap(), "one\nthree");
}

#[tokio::test]
#[ignore = "needs JEVEX_SERVERS, the folder that scripts/servers prints"]
async fn a_commit_is_picked_from_the_log_and_a_new_one_is_made() {
    let world = with_repository().await;
    let git = async |arguments: &[&str]| {
        let output = world.program("git").args(["-C", "repo"]).args(arguments).output().await.unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let raised = git(&["rev-parse", "HEAD~"]).await;
    let (show, diff) = (format!("git.git_show {raised}"), format!("git.git_diff {raised}"));
    let choices = ["git.git_log", &show, &diff, "git.git_branch", "git.git_status", "git.git_diff_unstaged"];
    let ran = drive(&world, "What changed the limit?", "--servers git", &choices, &["{}"]).await;
    assert!(ran.results()[1].contains("-retry_limit = 3") && ran.results()[3].contains("dark-mode"));

    let choices = [
        "git.git_create_branch",
        "git.git_checkout",
        "git.git_reset",
        "git.git_add",
        "git.git_diff_staged",
        "git.git_commit",
    ];
    let texts = [r#"{"name": "tidy"}"#, "tidy", r#"["src/report.py"]"#, "Round the level"];
    drive(
        &world,
        "Commit src/report.py on a new branch tidy.",
        "--servers git --allow git.*,git.git_reset",
        &choices,
        &texts,
    )
    .await;
    assert_eq!(git(&["log", "-1", "--format=%s", "tidy"]).await, "Round the level");
}

#[tokio::test]
#[ignore = "needs JEVEX_SERVERS, the folder that scripts/servers prints"]
async fn a_link_is_followed_on_a_loopback_site_and_a_clock_is_converted() {
    let world = with_repository().await;
    for (route, file) in [("/", "index.html"), ("/news.html", "news.html")] {
        let page = ResponseTemplate::new(200)
            .set_body_raw(std::fs::read(format!("{SCENARIOS}/site/{file}")).unwrap(), "text/html");
        Mock::given(path(route)).respond_with(page).mount(&world.server).await;
    }
    let pages = ["/", "/news.html"].map(|route| world.server.uri() + route);
    let [first, second] = pages.clone().map(|page| format!("fetch.fetch {page}"));
    let choices = [&first, &second, "time.convert_time", "time.get_current_time"];
    let texts = [r#"{"clock": "09:00", "from": "Etc/UTC", "to": "Asia/Tokyo"}"#, "Etc/UTC"];
    let ran = drive(&world, &format!("What is new at {}?", pages[0]), "--servers fetch,time", &choices, &texts).await;
    assert!(ran.results()[1].contains("640 pups") && ran.results()[2].contains("T18:00:00+09:00"));
    assert_eq!(ran.trace.last().unwrap()["sources"], json!(pages));
}

#[tokio::test]
#[ignore = "needs JEVEX_SERVERS, the folder that scripts/servers prints"]
async fn a_log_has_whole_days_and_more_than_ten_commits() {
    let world = with_repository().await;
    for time in (0..15).map(|n| if n < 7 { "00:00:01" } else { "23:59:58" }) {
        let mut commit = world.program("git");
        commit
            .args(["-C", "repo", "commit", "--allow-empty", "-m", "Tick"])
            .env("GIT_COMMITTER_DATE", format!("2032-03-15T{time}"));
        assert!(commit.output().await.unwrap().status.success());
    }
    for values in [r#"{"since": "2032-03-15", "until": "2032-03-15"}"#, "{}"] {
        let ran =
            drive(&world, "What was committed on 15 March 2032?", "--servers git", &["git.git_log"], &[values]).await;
        assert_eq!(ran.results()[0].matches("Tick").count(), 15, "{}", ran.stderr);
    }
}

#[tokio::test]
#[ignore = "needs JEVEX_SERVERS, the folder that scripts/servers prints"]
async fn a_file_is_rewritten_whole_or_not_at_all() {
    let world = with_repository().await;
    let (flags, choices) =
        ("--servers fs --allow fs.write_file", ["fs.read_text_file list.txt", "fs.write_file list.txt"]);
    world.put("repo/list.txt", "# Streets\n\n  elm road\n");
    drive(&world, "Capitalise list.txt", flags, &choices, &["# Streets\n\n  Elm Road"]).await;
    assert_eq!(world.read("repo/list.txt"), "# Streets\n\n  Elm Road\n");
    world.put("repo/list.txt", "12 elm road, second floor\n".repeat(900));
    world.script(&choices, &["12 Elm Road, second floor"]);
    let flags: Vec<_> = flags.split(' ').chain(["Capitalise list.txt", "--mcp-config", "mcp.json"]).collect();
    assert!(world.run(&flags).await.ended(2, "needs_approval").stdout.contains("Lines removed: 900."));
}
