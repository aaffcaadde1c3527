use serde_json::{Value, json};

use super::query::Query;
use super::*;

const CLEAN: &str = "Region,Day,Amount\nNorth,2031-03-14,1200.50\nSouth,2031-04-02,99.50\nNorth,2031-04-25,0.10\n";

fn ask(file: &str, text: &str, mut query: Value) -> Result<String, String> {
    let content = Format::of(file).unwrap().parse(text.as_bytes())?;
    query["table"] = file.into();
    let query: Query = serde_json::from_value(query).unwrap();
    Ok(query.run(&Table::of(file, &content, &content.sections[0])?)?.into_text())
}

fn sum(text: &str) -> Result<String, String> {
    ask("t.csv", text, json!({ "operation": "sum", "column": "Amount" }))
}

#[test]
fn every_ordinary_saving_gives_the_clean_result() {
    let semicolons =
        "Region;Day;Amount\nNorth;14.03.2031;1.200,50 €\nSouth;02.04.2031;99,50 €\nnorth ;25.04.2031;0,10 €";
    for text in [
        CLEAN.to_owned(),
        CLEAN.to_uppercase(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', ",,\r\n"),
        CLEAN.replace('\n', "\n\n,,\n"),
        format!("\u{feff}Sales, by region\nPrinted,2031-05-01\n\n{CLEAN}"),
        format!("{CLEAN}Total,,1300.10\nSource: the till\n"),
        format!("{CLEAN},,1300.10\n"),
        CLEAN.replace("South", "North total,,1200.50\nRegion,Day,Amount\nSouth"),
        CLEAN.replace("2031-03-14,1200.50", "3/14/2031,\"$1,200.50\"").replace("2031-04-02", "4/2/2031"),
        CLEAN.replace("2031-04-02", "02/04/2031").replace("2031-04-25", "25/04/2031"),
        CLEAN.replace("2031-04-02", "\"Apr 2, 2031\""),
        semicolons.to_owned(),
        format!("sep=;\nSales, 2031\n{semicolons}\nSumme;;1.300,10 €"),
    ] {
        let result = |query| ask("t.csv", &text, query).unwrap_or_else(|fault| panic!("{text}: {fault}"));
        let figures = |query| {
            result(query).to_lowercase().replace(" €", "").replace(" $", "").split("\n[").next().unwrap().to_owned()
        };
        let by_region = json!({ "operation": "sum", "column": "Amount", "per": "region" });
        assert_eq!(figures(by_region), "sum of amount per region:\nnorth: 1200.60\nsouth: 99.50", "{text}");
        let april = json!({ "operation": "sum", "column": "Amount", "where": "Day", "value": "April 2031" });
        assert_eq!(figures(april), "sum of amount where day is april 2031: 99.60", "{text}");
    }
}

#[test]
fn each_operation_says_what_it_used() {
    for (query, expected) in [
        (
            json!({ "operation": "count", "per": "month of Day" }),
            "April 2031: 2\nMarch 2031: 1\n[3 of 3 rows used, in rows 2 to 4; none",
        ),
        (json!({ "operation": "count", "where": "Amount", "value": "At least 99.50" }), "is at least 99.50: 2\n"),
        (json!({ "operation": "average", "column": "Amount" }), "433.366667 (rounded)"),
        (
            json!({ "operation": "lowest", "column": "Amount" }),
            "first:\nRegion North; Day 2031-04-25; Amount 0.10\nRegion South",
        ),
        (json!({ "operation": "highest", "column": "Day", "per": "Region" }), "North: Region North; Day 2031-04-25"),
        (json!({ "operation": "count", "where": "Amount", "test": "above", "value": "5,000" }), "5,000: 0\n"),
        (
            json!({ "operation": "list", "where": "Region", "test": "not", "value": "south", "and": "Day", "and_test": "before", "and_value": "2031-04" }),
            "Amount 1200.50\n[1 of 3 rows used, row 2;",
        ),
    ] {
        let result = ask("t.csv", CLEAN, query).unwrap();
        assert!(result.contains(expected), "{result}");
    }
    let gaps = sum(&format!("{CLEAN}East,2031-05-01,n/a\nTotal,,1\n")).unwrap();
    assert!(
        gaps.ends_with("2 skipped: row 5 (no readable Amount), 1 row of totals, headers or remarks (row 6)]"),
        "{gaps}"
    );
    let records = r#"{"orders": [{"n": 0.1}, {"n": 0.2, "note": "a, \"b\""}]}"#;
    assert!(ask("t.json", records, json!({ "operation": "sum", "column": "n" })).unwrap().contains(": 0.3\n"));
}

#[test]
fn an_ambiguity_is_named() {
    for (text, words) in [
        ("Item;Amount\na;1.200\nb;3.400", "decimal mark or a thousands separator"),
        ("Item;Amount\na;1,5\nb;2.5", "mixes decimal points and decimal commas"),
        ("Item,Amount\na,12,50\nb,3,10", "header"),
        ("Item,Amount\na,$1\nb,€2", "mix $ and €"),
        ("a,1\nb,2", "no header row"),
        ("Item,Amount,Currency\na,1,EUR\nb,2,JPY", "mix EUR and JPY"),
        ("Item,Amount\na,1.200 €\nb,950 €", "decimal mark or a thousands separator"),
        ("Item,Amount,Note\na,12,x\nb,3,20,ok", "more cells than the header"),
        ("Item,Amount,Note\na,10,\"big\nb,20,x\nc,30,y", "never closed"),
        ("Item,Amount\na,10\n\nItem,Hours\nc,7", "second table"),
        ("Item,Price\na,1", "It has Item, Price"),
    ] {
        assert!(sum(text).is_err_and(|fault| fault.contains(words)), "{text}: {:?}", sum(text));
    }
    let by_month = json!({ "operation": "count", "per": "month of Day" });
    assert!(ask("t.csv", "Item,Day\na,03/04/2031", by_month).unwrap_err().contains("day first or month first"));
    let typo = json!({ "operation": "count", "where": "Region", "test": "not", "value": "Nord" });
    assert!(ask("t.csv", CLEAN, typo).unwrap_err().ends_with("It holds North, South."));
}

#[test]
fn a_sum_is_exact_in_either_spelling() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..50 {
        let cents: Vec<_> = (0..random.usize(1..60)).map(|_| random.i64(-99_999_999..99_999_999)).collect();
        let amount = |cents: i64| rust_decimal::Decimal::new(cents, 2).to_string();
        let rows: String = cents.iter().map(|cents| format!("x;{}\n", amount(*cents))).collect();
        for rows in [rows.replace('.', ","), rows] {
            assert!(
                sum(&format!("Item;Amount\n{rows}")).unwrap().contains(&format!(": {}\n", amount(cents.iter().sum())))
            );
        }
    }
}

#[test]
fn a_row_of_totals_is_known_by_its_figures_and_a_company_named_total_is_data() {
    for text in [
        "Item,Amount\nRent,100\nFood,20\nTotal (EUR),120",
        "Day,Item,Amount\n2031-03-01,Rent,100\n2031-03-02,Food,20\n2031-03-31,Total,120",
        "Area,Item,Amount\nNorth,a,60\nNorth,b,40\nNorth,Subtotal,100\nSouth,c,20\nSouth,Subtotal,20",
        "Area;Item;Amount\nNord;a;120\nNord Ergebnis;;120\nGesamtergebnis;;120",
        "Item,Kind,Amount\na,x,100\nb,x,20\nTotal,,120\nAverage,,60",
        "Item,Count,Amount\na,1,100\nb,2,20\n,3,120\nExported today",
        "Item,Kind,Amount\nShell,fuel,50\nTotal Energies,,40\nDim Sum House,,20\n,,10",
    ] {
        assert!(sum(text).unwrap().contains(": 120\n"), "{text}: {:?}", sum(text));
    }
    let long = format!("Item,Kind,Amount\n{}Average,,2", "a,x,2\n".repeat(40_000));
    assert!(sum(&long).unwrap().contains(": 80000\n"), "{:?}", sum(&long));
}

#[test]
fn a_filter_reads_its_value_as_the_column_does_and_names_near_misses() {
    let statuses = "Status,Amount\nunpaid,1\nUnpaid.,2\nUNPAID (overdue),4\npaid,8\n,16";
    for (text, column, test, value, expected) in [
        (
            statuses,
            "Status",
            "is",
            "unpaid",
            ": 3\n[2 of 5 rows used, in rows 2 to 6; not counted: Status \"UNPAID (overdue)\"; Status is empty in 1;",
        ),
        (statuses, "Status", "contains", "paid", ": 8\n"),
        ("Item;Amount\na;1.200,00\nb;950,00", "Amount", "above", "1.000", ": 1200.00\n"),
        ("Day,Amount\n03.04.2031,10\n03.25.2031,20", "Day", "is", "March 2031", ": 30\n"),
    ] {
        let result = ask(
            "t.csv",
            text,
            json!({ "operation": "sum", "column": "Amount", "where": column, "test": test, "value": value }),
        );
        assert!(result.as_ref().is_ok_and(|result| result.contains(expected)), "{result:?}");
    }
}

#[test]
fn all_is_no_condition_unless_a_cell_says_so() {
    let query = json!({ "operation": "sum", "column": "Amount", "where": "Region", "value": "all" });
    assert!(ask("t.csv", CLEAN, query.clone()).unwrap().starts_with("Sum of Amount: 1300.10"));
    assert!(ask("t.csv", &CLEAN.replace("South", "All"), query).unwrap().contains("is all: 99.50"));
}
