//! A user's own recipes and packs.

use crate::world::*;

const HALVING: &str = r#"
server = "math"
[tool.divide]
description = "Halve a number."
caption = "Half of {a}"
risk = "read"
slot.a = { kind = "written", label = "whole", assignment = "the number to halve", shape = "number" }
slot.b = { kind = "fixed", value = 2 }
"#;

#[tokio::test]
async fn a_catalog_overrides_recipes_and_packs_with_no_rebuild() {
    let world = World::new().await;
    world.put("mine/math.toml", HALVING);
    world.put("mine/words/Decider.TOML", "pack = 'decider'\nversion = 'mine'\naction.instructions = 'What now?'");
    world.script(&["math.divide", "answer"], &["9", "4.5"]);
    let ran = world.run(&["Halve 9.", "--catalog", "mine"]).await;
    assert_eq!(ran.ended(0, "answer").results(), ["4.5"]);
    assert_eq!(ran.trace[0]["versions"]["packs"]["decider"], "mine");
    assert_eq!(world.bodies(DECIDER).await[0]["questions"]["action"]["instructions"], "What now?");
    assert!(world.jevex(&["tools", "--catalog", "mine"]).await.stdout.contains("    b: fixed at 2"));
}

#[tokio::test]
async fn a_broken_recipe_is_named_with_its_fault() {
    let world = World::new().await;
    for (right, wrong, words) in [
        ("caption", "captoin", "line 5"),
        ("{a}", "{c}", "{c}"),
        ("slot.b", "slot.c", "the required argument `b` has no slot"),
        ("value = 2", "value = true", "the schema refuses"),
        ("tool.divide", "tool.halve", "no such tool"),
        ("server", "format = 2\nserver", "upgrade"),
    ] {
        world.put("mine/math.toml", HALVING.replace(right, wrong));
        world.run(&["Halve 9.", "--catalog", "mine"]).await.failed_with(words);
    }
    assert!(world.requests(DECIDER).await.is_empty());
}

#[tokio::test]
async fn a_copy_of_each_bundled_file_works_in_a_folder_without_tables() {
    let world = World::notebooks().await;
    for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/catalog")).into_iter().flatten() {
        if ["recipes", "packs"].iter().any(|folder| entry.path().parent().unwrap().ends_with(folder)) {
            world.put(&format!("mine/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
        }
    }
    world.run(&[NOTEBOOKS, "--catalog", "mine"]).await.ended(0, "answer");
}
