use serde_json::{Value, json};

use super::query::Query;
use super::*;
use crate::servers::documents::formats::Format;

const CLEAN: &str = "Region,Day,Amount\nNorth,2031-03-14,1200.50\nSouth,2031-04-02,99.50\nNorth,2031-04-25,0.10\n";

pub(in super::super) fn ask(file: &str, bytes: impl AsRef<[u8]>, mut query: Value) -> Result<String, String> {
    let (name, part) = file.split_once('#').map_or((file, None), |(name, part)| (name, Some(part)));
    let document = Format::of(name).unwrap().parse(bytes.as_ref())?;
    // As it comes back from the store.
    let document = serde_json::from_value(json!(document)).unwrap();
    query["table"] = file.into();
    let query: Query = serde_json::from_value(query).unwrap();
    Ok(query.run(&Table::named(name, &document, part, &query.columns())?)?.into_parts().0)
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
        (
            json!({ "operation": "count", "where": "Amount", "test": "at least", "value": "99.50" }),
            "is at least 99.50: 2\n",
        ),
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
        ("Item,Amount\na,10\n\nItem,Hours\nc,7", "has 2 tables"),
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
        let amount = |cents: i64| bigdecimal::BigDecimal::new(cents.into(), 2).to_plain_string();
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
    assert!(ask("t.csv", CLEAN.replace("South", "All"), query).unwrap().contains("is all: 99.50"));
}

#[test]
fn exports_of_banks_and_shops_read_as_they_come() {
    for text in [
        "Item,Amount\na,135\nb,-15 EUR",
        "Item,Amount\na,150.00\nb,30.00 CR",
        "Item,Amount\na,150.00 CR\nb,30.00 DR",
        "Item, Amount\n\"a, b\", \"100\"\n\"c\", \"20\"",
        "Day,Item,Amount\n2031-03-01,Balance brought forward,900\n2031-03-02,New Balance,120\n2031-03-31,Closing balance,1020",
        "Konto;Giro\nInhaber;Verein\nKontostand;9,00\n\nTag;Valuta;Amount;Währung\n03.03.2031;04.03.2031;120,00;EUR",
        "Start,5\nIn,120\nEnd,125\n\nDay,Item,Amount\n2031-03-02,a,120",
        "Count;Name;Amount\n1;a;100\n2;b;20\n\nHeld today;EUR;125",
        "Item,Amount\na,100.5,0\nb,19.5,0",
        "Item,Amount,Tags\na,100,x;y\nb,20,y;z",
        "Name,Amount\nTotal 2030,120\na,100\nb,20",
        "Name,Amount\nShell,50\nTotal,30\nEsso,40",
        "Name,Amount\na,39.99\nb,40.00\nc,40.01\nOverall,120.01",
        ",Plan,,Real\nName,Units,Amount,Units\na,1,100,2\nb,1,20,3",
        "Amount\n100,5\n19,5",
        "No;Item;Amount\n1;a;100\n2;b;20\n;Netto;120\n;Tax;0\n;Brutto;120",
        "Day,Item,Amount\n2031-03-01,a,100\n2031-03-02,b,20\n,Total,120\n,Paid,50\n,Left,70",
        "Area,Amount\nNorth,30\nAnn,10\nBob,20\nSouth,90\nCy,85\nDee,5\nGrand Total,120",
        "Area,Amount\nNorth,30\nAnn,10\nBob,20\nSouth,90\nCy,90\nGrand Total,120",
        "Item,Amount\na,100\nof which tax,19\nb,20\nTotal,120",
        "Item,Amount\na,100\nb,20\nMean,60\nStd dev,56.6",
        "Item,Units,Amount\n1,2,3\na,4,100\nb,1,20",
    ] {
        let reply = sum(text).unwrap_or_else(|cause| panic!("{text}: {cause}"));
        assert_eq!(reply.split_whitespace().find_map(|word| word.parse().ok()), Some(120.0), "{text}: {reply}");
    }
    for day in ["20310304", "47911"] {
        let query = json!({ "operation": "count", "where": "Date", "value": "March 2031" });
        assert!(ask("t.csv", format!("Item,Date\na,{day}"), query).unwrap().contains(": 1\n"), "{day}");
    }
}

#[test]
fn a_sum_that_might_be_wrong_fails_with_its_cause() {
    for (text, words) in [
        ("Item,Amount\na,1\nb,about 40\nc,2", "\"about 40\", which cannot be read"),
        ("Item,Amount\na,1 kg\nb,200 g", "mix kg and g"),
        ("Item,Amount\na,15%\nb,0.2", "mix % and bare numbers"),
        ("Item,Amount,currency_code\na,1,EUR\nb,2,USD", "mix EUR and USD"),
        ("Item,Way,Amount\na,Debit,1\nb,Credit,2", "Group or filter by Way"),
        ("Item,Amount\na,10\nb,20\nc,30\nEverything,60", "may be a total"),
        ("Item,Amount\na,50\nb,40\nTotal,65", "may be a total"),
        ("Item,Amount\na,50\nb,40\nTotal,90\nPaid,20", "may be a total"),
        ("Time,Amount\nJan,10\nFeb,25\nQ1,35\nApr,7\nMay,9\nQ2,16\nH1,51", "may be a total"),
        ("Land,Amount\nWorld,8120\nNorth,5000\nSouth,3120", "may be a total"),
        ("Item,Amount\na,$19⁹⁹\nb,$5", "cannot be read"),
        ("Name,Amount,Name,Amount\na,1,b,2", "has 2 tables"),
        ("Item,Amount,Note\na,10,\nb,1,200,", "more cells than the header"),
        ("Item,Qty,Amount,Note\na,1,10,\nSmith, Bob,2,20,", "more cells than the header"),
        ("Item,Amount\na,10\n\",20\n\",30", "lone quotation mark"),
        ("Income\nItem,Amount\na,10\n\nCosts\nItem,Amount\nb,7", "has 2 tables"),
    ] {
        assert!(sum(text).is_err_and(|fault| fault.contains(words)), "{text}: {:?}", sum(text));
    }
}

#[test]
fn a_total_can_be_looked_up_and_each_table_of_a_sheet_has_a_name() {
    let text = "Item,Amount,,Team,Amount\na,1,,x,10\nb,2,,y,20\nTotal,3,,z,40";
    let total = json!({ "operation": "sum", "column": "Amount", "where": "Item", "value": "total" });
    assert!(ask("t.csv#1", text, total).unwrap().contains(": 3\n[1 row of totals used"));
    assert!(ask("t.csv#2", text, json!({ "operation": "sum", "column": "Amount" })).unwrap().contains(": 70\n"));
}

#[test]
fn values_that_differ_by_an_accent_or_a_last_zero_stay_apart() {
    let text = "Name,Version,Amount\nHùng,1.10,1\nHưng,1.1,2\nMüller,2,4";
    let sum = |column, value| {
        ask("t.csv", text, json!({ "operation": "sum", "column": "Amount", "where": column, "value": value }))
    };
    for (column, value, expected) in
        [("Name", "hùng", ": 1\n"), ("Name", "Muller", ": 4\n"), ("Version", "1.1", ": 2\n")]
    {
        assert!(sum(column, value).unwrap().contains(expected), "{value}");
    }
    assert!(sum("Name", "Hung").unwrap_err().contains("may be"));
}
