//! Random tables, saved in many ways, give the right sum or an error. Mangled ones never crash a reader.

use std::time::{Duration, Instant};

use bigdecimal::BigDecimal;
use fastrand::Rng;
use serde_json::json;

use super::cells;
use super::tests::ask;
use crate::servers::documents::formats::samples::{Entry, docx, docx_table, pdf, pdf_table, xlsx};
use crate::servers::documents::formats::{Format, marks};
use crate::servers::documents::grid::Cell;
use crate::servers::documents::reply::Reply;
use crate::text::figures::{self, Amount};

const NAMES: [&str; 8] =
    ["Alder", "Brook Homes", "Smith, Ann", "Zoe; Yan", "Total Energies", "New Balance", "Dim Sum", "Elm"];
const ENDINGS: [&str; 7] = ["csv", "tsv", "md", "html", "docx", "xlsx", "pdf"];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// One way to spell amounts of cents.
fn spelling(random: &mut Rng) -> impl Fn(i64) -> String + use<> {
    let (group, mark) = pick(random, &[("", "."), (",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]);
    let unit = pick(random, &["#", "#", "$#", "# EUR", "CHF #", "# kr"]);
    let (negative, drops_zeros) = (pick(random, &["-#", "(#)", "#-"]), random.bool());
    move |cents| {
        let whole = (cents.abs() / 100).to_string();
        let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(|it| str::from_utf8(it).unwrap()).collect();
        let fraction =
            if drops_zeros && cents % 100 == 0 { String::new() } else { format!("{mark}{:02}", cents.abs() % 100) };
        let amount = unit.replace('#', &(groups.join(group) + &fraction));
        if cents < 0 { negative.replace('#', &amount) } else { amount }
    }
}

/// A file with a column `Amount`, and that column's sum in cents.
fn table(random: &mut Rng) -> (String, Vec<u8>, i64) {
    let (spell, ending, step) = (spelling(random), pick(random, &ENDINGS), pick(random, &[1, 1, 100]));
    let cents: Vec<_> = (0..random.usize(2..70)).map(|_| random.i64(-50_000..999_999) / step * step).collect();
    let (sum, has_days) = (cents.iter().sum(), random.bool());
    let row = |name: &str, day: String, amount: Entry| {
        [Entry::Text(name.into())]
            .into_iter()
            .chain(has_days.then_some(Entry::Text(day)))
            .chain([amount])
            .collect::<Vec<_>>()
    };
    let mut amount = |cents: i64| match ending == "xlsx" && random.u8(..4) > 0 {
        true => Entry::Number(cents as f64 / 100.0, ""),
        false => Entry::Text(spell(cents)),
    };
    let (mut rows, total) = (vec![row("Name", "Day".into(), Entry::Text("Amount".into()))], amount(sum));
    let amounts: Vec<_> = cents.iter().map(|cents| amount(*cents)).collect();
    rows.extend(
        amounts.into_iter().map(|it| row(pick(random, &NAMES), format!("2031-03-{:02}", random.u8(1..29)), it)),
    );
    let label = pick(random, &["Total", "Total costs", "", "Razem", "Summe", "Everything"]);
    if random.bool() {
        rows.push(row(label, String::new(), total));
    }
    if ["csv", "tsv", "xlsx"].contains(&ending) && random.bool() {
        rows.splice(
            ..0,
            [vec![Entry::Text("Sales, by customer".into())], Vec::new()].into_iter().take(random.usize(1..3)),
        );
    }
    let texts: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(Entry::text).collect()).collect();
    let lines = |line: &dyn Fn(&Vec<String>) -> String| texts.iter().map(line).collect::<Vec<_>>();
    let bytes = match ending {
        "md" => {
            let mut lines = lines(&|row| format!("| {} |", row.join(" | ")));
            lines.insert(1, "|---".repeat(texts[0].len()));
            lines.join("\n").into()
        }
        "html" => format!("<table>{}</table>", lines(&|row| format!("<tr><td>{}", row.join("<td>"))).concat()).into(),
        "docx" => docx(&docx_table(&texts), &[]),
        "xlsx" => xlsx(&rows, "", ""),
        "pdf" => pdf(&pdf_table(&texts, random.usize(5..40), random.bool()), ""),
        _ => {
            let separator = if ending == "tsv" { b'\t' } else { pick(random, b",;|") };
            let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
            texts.iter().for_each(|row| writer.write_record(row).unwrap());
            writer.into_inner().unwrap()
        }
    };
    (format!("t.{ending}"), bytes, sum)
}

#[test]
fn a_table_in_any_format_and_spelling_gives_its_sum_or_says_why_not() {
    let (mut random, mut refused) = (Rng::with_seed(13), 0);
    for round in 0..200 {
        let (name, bytes, cents) = table(&mut random);
        let text = || Format::of(&name).unwrap().parse(&bytes).unwrap().text;
        match ask(&name, &bytes, json!({ "operation": "sum", "column": "Amount" })) {
            Ok(reply) => {
                let sum: BigDecimal = reply.split_whitespace().nth(3).unwrap().parse().unwrap();
                assert_eq!(sum, BigDecimal::new(cents.into(), 2), "{round}, {name}: {reply}\n{}", text());
            }
            Err(cause) => {
                let is_named = ["may be a total", "decimal mark or a thousands"].iter().any(|it| cause.contains(it));
                assert!(is_named, "{round}, {name}: {cause}\n{}", text());
                refused += 1;
            }
        }
    }
    assert!(refused <= 20, "{refused} were refused");
}

fn mangle(random: &mut Rng, text: &str) -> String {
    const PIECES: &str = "\n~\n\n~,~;~|~\t~\"~ \"~.~-~(~)~%~€~é~語~⁶~1e+99~Total~[note ~^(~]~0~99999999999999999999~,-~ CR~:~/~\
                          2031~ million~<td rowspan=9>~<tr>~<table>~<sup>~sep=~'~\u{a0}~|---|";
    let (mut text, pieces): (_, Vec<_>) = (text.to_owned(), PIECES.split('~').collect());
    for _ in 0..random.usize(1..12) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..3).pow(random.u32(1..7)));
        let piece = if random.u8(..5) == 0 { text[start..end].repeat(2) } else { pick(random, &pieces).to_owned() };
        text.replace_range(start..end, &piece);
    }
    text
}

fn mangle_a_cell(random: &mut Rng) {
    let usual = spelling(random)(random.i64(-999_999..99_999_999));
    let seed = pick(random, &[&*usual, "23.04.2031", "1:05:30", "April 2031", "$1.2m", ""]);
    let text = mangle(random, seed);
    let _ = (cells::kind(Cell { text: &text, value: None }), cells::Period::of(&text, None), marks::unmarked(&text));
    assert!(figures::find(&text).iter().all(|figure| text.get(figure.span.clone()).is_some()), "{text:?}");
    // Whatever is read as a number has the digits that were written.
    if let Some(amount) = Amount::of(&text).filter(|it| it.marks.scale == 0 && !text.contains(['e', 'E'])) {
        let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "").trim_start_matches('0').to_owned();
        let value = amount.value(amount.digits.mark().unwrap_or('.')).unwrap();
        assert_eq!(digits(&value.to_plain_string()), digits(&text), "{text:?}");
    }
}

fn mangle_a_table(random: &mut Rng) {
    let (name, bytes, _) = table(random);
    let operation = pick(random, &["sum", "average", "count", "highest", "list"]);
    let (per, filter) = (
        pick(random, &[None, Some("Name"), Some("month of Day")]),
        pick(random, &[None, Some("Name"), Some("Amount")]),
    );
    let query = json!({ "operation": operation, "column": "Amount", "per": per, "where": filter, "value": filter.map(|_| "12") });
    let is_packed = name.ends_with('x');
    let bytes = if is_packed { bytes } else { mangle(random, &String::from_utf8_lossy(&bytes)).into() };
    let _ = ask(&name, &bytes, query);
    let Ok(document) = Format::of(&name).unwrap().parse(&bytes) else { return };
    for (section, tables) in super::Table::all(&name, &document) {
        let _ = super::describe::sheet(&name, &document, section, &tables.unwrap_or_default(), &mut Reply::default());
    }
}

/// A few rounds, or as many as fit into `JEVEX_FUZZ_SECONDS`. A failure names its seed.
#[expect(clippy::print_stdout, reason = "a long run reports how much it covered")]
fn fuzz(round: fn(&mut Rng), rounds: u64) {
    let seconds = std::env::var("JEVEX_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let (end, mut failed) = (Instant::now() + Duration::from_secs(seconds), Vec::new());
    let seeds = (0..).take_while(|seed| *seed < rounds || Instant::now() < end);
    let count = seeds
        .map(|seed| failed.extend(std::panic::catch_unwind(|| round(&mut Rng::with_seed(seed))).err().map(|_| seed)))
        .count();
    println!("{count} rounds");
    assert!(failed.is_empty(), "{} seeds fail, first {}", failed.len(), failed[0]);
}

#[test]
fn fuzzed_cells_are_read_without_a_crash_or_another_digit() {
    fuzz(mangle_a_cell, 3_000);
}

#[test]
fn fuzzed_tables_are_read_without_a_crash() {
    fuzz(mangle_a_table, 60);
}
