//! Searching a large folder beside ripgrep, and grouping a large table beside DuckDB, each at two sizes,
//! refusing input past each limit, and a first and a second search of 600 PDF and Word files.
//!
//! Needs `rg`, `duckdb` and GNU `time`. `JEVEX` names another binary to measure, and `JEVEX_BEFORE` one
//! to set beside its first search. An argument, such as `grouping`, picks one part.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const RUNS: usize = 5;

fn main() {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let parts: [(_, fn()); 4] =
        [("parsing", parsing), ("refusals", refusals), ("searching", searching), ("grouping", grouping)];
    for (name, part) in parts {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            part();
        }
    }
}

fn vocabulary() -> (fastrand::Rng, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(1);
    let words = (0..20_000).map(|_| (0..random.usize(2..10)).map(|_| random.lowercase()).collect()).collect();
    (random, words)
}

fn searching() {
    let (mut random, words) = vocabulary();
    for files in [1_000, 10_000] {
        let folder = tempfile::tempdir().unwrap();
        for n in 0..files {
            let mut text = String::new();
            while text.len() < 10_000 {
                // As in prose, a few words are very common.
                let word = if random.usize(..15) == 0 {
                    "the"
                } else {
                    &words[random.usize(..words.len()) >> random.usize(..8)]
                };
                text.extend([word, if random.usize(..12) == 0 { ".\n" } else { " " }]);
            }
            text += if n == files / 2 { "The boiler warranty ends in May.\n" } else { "" };
            std::fs::write(folder.path().join(format!("note-{n}.txt")), text).unwrap();
        }
        let ours = call(folder.path(), "search_documents", json!({ "query": "boiler warranty" }), "ends in May");
        let theirs = median(|| run(Command::new("rg").args(["-i", "boiler|warranty"]).arg(folder.path())));
        report(&format!("searching {files} files"), ours, "ripgrep", theirs);
    }
}

fn grouping() {
    let (mut random, words) = vocabulary();
    for rows in [100_000, 1_000_000] {
        let folder = tempfile::tempdir().unwrap();
        let mut text = "Date,Region,Product,Units,Revenue\n".to_owned();
        for _ in 0..rows {
            let [month, day, region, product, units, cents] =
                [12, 28, 20, 500, 40, 90_000].map(|most| random.usize(1..=most));
            let (region, product) = (&words[region], &words[product]);
            writeln!(text, "2031-{month:02}-{day:02},{region},{product},{units},{}.{:02}", cents / 100, cents % 100)
                .unwrap();
        }
        std::fs::write(folder.path().join("sales.csv"), text).unwrap();
        let query = json!({ "table": "sales.csv", "operation": "sum", "column": "Revenue", "per": "Region" });
        let ours = call(folder.path(), "query_table", query, &format!("{rows} of {rows} rows"));
        let sql = "SELECT Region, sum(Revenue) FROM 'sales.csv' GROUP BY Region";
        let theirs = median(|| run(Command::new("duckdb").args(["-c", sql]).current_dir(folder.path())));
        report(&format!("grouping {rows} rows"), ours, "DuckDB", theirs);
    }
}

/// A comment at the end makes each copy a file of its own.
fn parsing() {
    let (folder, samples) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files"));
    for n in 0..300 {
        let [mut pdf, mut word] =
            ["statement.pdf", "statement.docx"].map(|name| std::fs::read(samples.join(name)).unwrap());
        pdf.extend(format!("%{n}\n").bytes());
        word.splice(word.len() - 2.., format!("\x03\0{n:03}").bytes());
        std::fs::write(folder.path().join(format!("{n}.pdf")), pdf).unwrap();
        std::fs::write(folder.path().join(format!("{n}.docx")), word).unwrap();
    }
    let search = |program: &str, cache: &Path| {
        serve(program, cache, folder.path(), "search_documents", &json!({ "query": "drawings" }), "\"isError\":false")
    };
    let afresh = |program: &str| median(|| _ = search(program, tempfile::tempdir().unwrap().path()));
    let (first, cache) = (afresh(&jevex()), tempfile::tempdir().unwrap());
    let second = median(|| _ = search(&jevex(), cache.path()));
    println!("searching 600 PDF and Word files: {first:.0} ms, and again {second:.0} ms; ratio {:.3}", second / first);
    if let Ok(before) = std::env::var("JEVEX_BEFORE").map(|program| afresh(&program)) {
        println!("the first search with JEVEX_BEFORE: {before:.0} ms; ratio {:.2}", first / before);
    }
}

fn refusals() {
    let folder = tempfile::tempdir().unwrap();
    let create = |name: &str| std::fs::File::create(folder.path().join(name)).unwrap();
    let refuse = |input: &str, cause: &str| {
        let (time, _) = call(folder.path(), "search_documents", json!({ "query": "boiler" }), cause);
        println!("refusing {input}: {time:.0} ms");
    };
    create("large.txt").set_len(1 << 30).unwrap();
    refuse("a file of 1 GB", "larger than 128 MB");
    std::fs::create_dir_all(folder.path().join("d/".repeat(500))).unwrap();
    refuse("500 levels", "more than 32 folders deep");
    (0..200_000).for_each(|n| drop(create(&format!("note-{n}.txt"))));
    refuse("200,000 files", "more than 100000 entries");
}

fn report(job: &str, (ours, megabytes): (f64, f64), rival: &str, theirs: f64) {
    println!("{job}: {ours:.0} ms in {megabytes:.0} MB; {rival} {theirs:.0} ms; ratio {:.2}", ours / theirs);
}

fn median(mut work: impl FnMut()) -> f64 {
    let mut time = |_| {
        let began = Instant::now();
        work();
        began.elapsed().as_secs_f64() * 1e3
    };
    *(0..RUNS).map(&mut time).collect::<Vec<_>>().select_nth_unstable_by(RUNS / 2, f64::total_cmp).1
}

fn run(command: &mut Command) {
    assert!(command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).status.success(), "{command:?}");
}

fn jevex() -> String {
    std::env::var("JEVEX").unwrap_or(env!("CARGO_BIN_EXE_jevex").into())
}

/// The milliseconds and megabytes of a whole server process that answers one call.
fn call(folder: &Path, tool: &str, arguments: Value, expected: &str) -> (f64, f64) {
    let (mut megabytes, cache) = (0.0, tempfile::tempdir().unwrap());
    let time = median(|| megabytes = serve(&jevex(), cache.path(), folder, tool, &arguments, expected));
    (time, megabytes)
}

fn serve(program: &str, cache: &Path, folder: &Path, tool: &str, arguments: &Value, expected: &str) -> f64 {
    let greeting = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } });
    let mut command = Command::new("time");
    command.args(["-f", "%M", program, "server", "documents", "--documents"]).arg(folder).env("XDG_CACHE_HOME", cache);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, params: &Value| {
        let message = json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params });
        server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
        replies.next().unwrap().unwrap()
    };
    ask("initialize", &greeting);
    let reply = ask("tools/call", &json!({ "name": tool, "arguments": arguments }));
    assert!(reply.contains(expected), "{reply}");
    String::from_utf8_lossy(&server.wait_with_output().unwrap().stderr).trim().parse::<f64>().unwrap() / 1024.0
}
