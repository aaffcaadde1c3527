//! The folders of `src/` import one way.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;

/// Each may import only those before it.
const LAYERS: &str = "text base embed servers model tools write decide ground catalog policy record trace run local agent \
                      route telemetry access gateway batch extract explain serve eval tune cli";

/// Each file's folder and its code, without comments and tests.
fn sources() -> Vec<(String, String, String)> {
    let (root, mut sources) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    for entry in ["src", "servers"].into_iter().flat_map(|top| walkdir::WalkDir::new(root.join(top))) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(root).unwrap().display().to_string().replace('\\', "/");
        let Some((folder, _)) = name.trim_start_matches("src/").split_once('/') else { continue };
        if name.ends_with(".rs") && !name.ends_with("tests.rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
            sources.push((folder.to_owned(), name.clone(), code.join("\n")));
        }
    }
    sources
}

#[test]
fn no_folder_imports_one_above_it() {
    let (layers, word): (Vec<_>, _) = (LAYERS.split_whitespace().collect(), Regex::new(r"\w+").unwrap());
    // A name that the crate's root passes on counts as its folder's.
    let mut homes: HashMap<_, _> = layers.iter().map(|layer| (*layer, *layer)).collect();
    for export in Regex::new(r"pub use self::(\w+)([^;]*);").unwrap().captures_iter(include_str!("../src/lib.rs")) {
        let (_, [folder, names]) = export.extract();
        let types = word.find_iter(names).map(|name| name.as_str()).filter(|name| name.starts_with(char::is_uppercase));
        homes.extend(types.map(|name| (name, folder)));
    }
    let (import, mut count) = (Regex::new(r"crate::(\{[^}]*\}|\w+)").unwrap(), 0);
    let rank = |folder: &str| layers.iter().position(|layer| *layer == folder).unwrap_or_else(|| panic!("{folder}"));
    for (folder, file, code) in sources() {
        for name in import.captures_iter(&code).flat_map(|found| word.find_iter(found.get(1).unwrap().as_str())) {
            assert!(rank(homes[name.as_str()]) <= rank(&folder), "{file} imports {}", name.as_str());
            count += 1;
        }
    }
    assert!(count > 500);
}

#[test]
fn only_the_command_names_its_flags() {
    let flag = Regex::new(r#""[^"\n]*\s--[a-z]+|`jevex [a-z]|[A-Z]_(API_KEY|BASE_URL)"#).unwrap();
    let commands = ["cli", "batch", "eval", "tune", "access", "gateway", "serve"];
    for (_, file, code) in sources().iter().filter(|it| !commands.contains(&&*it.0) && it.1 != "src/catalog/review.rs")
    {
        assert_eq!(flag.find(code).map(|found| found.as_str()), None, "{file}");
    }
}
