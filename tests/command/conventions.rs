//! What any command should have: completions, man pages, `--quiet`, a way to empty its caches, and schemas for its files.

use std::path::Path;

use serde_json::{Value, json};

use crate::world::*;

#[tokio::test]
async fn a_word_that_is_nearly_a_command_gets_a_hint_and_no_model() {
    let world = World::new().await;
    for (word, meant) in [
        ("version", "--version"),
        ("clean", "cache clean"),
        ("completion", "completions"),
        ("compare", "eval compare"),
        ("trace list", "trace list"),
    ] {
        world.jevex(&[word]).await.failed_with(&format!("did you mean `jevex {meant}`?"));
    }
    assert!(world.requests(DECIDER).await.is_empty());
}

#[tokio::test]
async fn bash_completes_commands_and_every_command_has_a_man_page() {
    let world = World::new().await;
    world.put("jevex.bash", world.jevex(&["completions", "bash"]).await.stdout);
    let typing =
        ". ./jevex.bash; COMP_WORDS=(jevex catalog tr); COMP_CWORD=2; _jevex jevex tr catalog; echo ${COMPREPLY[*]}";
    assert_eq!(world.ran(world.program("bash").args(["-c", typing]).output().await.unwrap()).stdout, "try\n");
    assert!(world.jevex(&["man"]).await.stdout.contains(".TH jevex 1"));
    world.jevex(&["man", "--out", "man1"]).await;
    assert!(world.read("man1/jevex-eval-compare.1").contains("overall"));
}

#[tokio::test]
async fn quiet_leaves_only_the_answer_and_what_went_wrong() {
    let world = World::notebooks().await;
    let ran = world.run(&[NOTEBOOKS, "--quiet"]).await;
    assert!(ran.ended(0, "answer").stdout.contains("36 EUR") && ran.stderr.is_empty(), "{}", ran.stderr);
    world.jevex(&["run", "-q", NOTEBOOKS]).await.failed_with("the script is spent");
}

#[tokio::test]
async fn cleaning_the_cache_keeps_what_is_slow_or_impossible_to_get_again_unless_it_is_named() {
    let world = World::new().await;
    let parts =
        ["documents", "prefixes", "models", "stdin", "build"].map(|part| format!("home/.cache/jevex/{part}/file"));
    parts.iter().for_each(|file| world.put(file, [0; 2_000]));
    assert_eq!(world.jevex(&["cache"]).await.stdout.matches("2.00 kB").count(), 4);
    world.jevex(&["cache", "clean"]).await;
    assert_eq!(parts.each_ref().map(|file| world.path(file).exists()), [false, false, true, true, true]);
    assert_eq!(world.jevex(&["cache", "clean", "models", "documents"]).await.code, 0);
    assert_eq!(parts.each_ref().map(|file| world.path(file).exists()), [false, false, false, true, true]);
}

fn as_json(text: &str) -> Value {
    fn plain(value: toml::Value) -> Value {
        match value {
            toml::Value::Datetime(date) => date.to_string().into(),
            toml::Value::Array(items) => items.into_iter().map(plain).collect(),
            toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, plain(value))).collect(),
            other => json!(other),
        }
    }
    plain(text.parse::<toml::Table>().unwrap().into())
}

#[tokio::test]
async fn the_shipped_schemas_are_the_types_own_take_every_file_of_ours_and_refuse_a_slip() {
    let (world, root) = (World::notebooks().await, Path::new(env!("CARGO_MANIFEST_DIR")));
    world.run(&[NOTEBOOKS]).await;
    let recorded = world.jevex(&["trace", "case", "run.jsonl"]).await.stdout;
    let slot = "server = 'a'\n[tool.b]\ndescription = ''\ncaption = ''\nrisk = 'read'\nslot.c = ";
    for (name, files, extra, slips) in [
        (
            "recipes",
            "catalog/recipes catalog/servers examples/tracker/catalog tests/formats/1/drafted",
            format!("{slot}{{ kind = 'fixed', value = 1 }}"),
            [
                format!("{slot}{{ kind = 'fixed' }}"),
                format!("{slot}{{ kind = 'choice', question = '', from = 'ids', onse = true }}"),
            ],
        ),
        (
            "suite",
            "tests/scenarios/test.toml tests/scenarios/dev.toml tests/scenarios/everyday.toml tests/formats/1/suite.toml",
            recorded,
            ["[[case]]\nstatus = 'answered'".into(), "[[case]]\ncalls = { tool = 'a.b', args = {} }".into()],
        ),
        (
            "settings",
            "examples/tracker/job.toml tests/formats/1/config.toml",
            "[writer]\ntemperature = 0".into(),
            ["max_steps = 'many'".into(), "[decider]\napikey = ''".into()],
        ),
    ] {
        let printed = world.jevex(&["schema", name]).await.stdout;
        let shipped = std::fs::read_to_string(root.join(format!("schemas/{name}.json"))).unwrap();
        assert!(printed == shipped, "run: jevex schema {name} > schemas/{name}.json");
        let validator = jsonschema::validator_for(&serde_json::from_str(&printed).unwrap()).unwrap();
        let paths =
            files.split(' ').flat_map(|it| walkdir::WalkDir::new(root.join(it))).map(|it| it.unwrap().into_path());
        for text in
            paths.filter(|path| path.is_file()).map(|path| std::fs::read_to_string(path).unwrap()).chain([extra])
        {
            assert_eq!(validator.validate(&as_json(&text)).map_err(|error| error.to_string()), Ok(()), "{name}");
        }
        assert!(slips.iter().all(|slip| !validator.is_valid(&as_json(slip))), "{name}");
    }
}
