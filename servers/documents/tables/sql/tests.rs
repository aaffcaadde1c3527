use super::*;
use crate::servers::documents::formats::Format;

const ORDERS: &str = "Order,Client,Day,Qty,Price,Status
1,Alder,2031-03-14,3,0.10,paid
2,Brook,2031-04-02,1,1000000.10,open
3,alder ,2031-04-25,2,1.005,
4,Cole,2032-01-05,,7.50,Paid
Total,,,6,1000008.705,";
const BANK: &str = "Order;Sum\n1;0,20\n1;0,10\n;9,00\n4;7,50";
const RACE: &str =
    "Place,Boat,Time,Fee,Currency\n1st,Skua,57.4,5,EUR\n2nd,Tern,57.4,6,EUR\n10th,Auk,DNF,900,JPY\n9th,Petrel,61,,EUR";

const LOG: &str =
    "Month,Start,End,Tax\nJan,25/01/2031 09:30,25/01/2031 11:00,15%\nFeb,25/01/2031 17:45,25/01/2031 18:00,5%";

fn ask(sql: &str) -> Result<String, String> {
    let statement = Statement::parse(sql)?;
    let texts = [("o", ORDERS), ("bank", BANK), ("race", RACE), ("log", LOG)];
    let documents = texts.map(|(name, text)| (name, Format::of("t.csv").unwrap().parse(text.as_bytes()).unwrap()));
    let names = statement.tables();
    let used = documents.iter().filter(|(name, _)| names.iter().any(|it| it == name));
    let tables: Vec<_> = used.map(|(name, it)| (*name, Table::named(name, it, None, &[]).unwrap())).collect();
    Ok(statement
        .run(&tables.iter().map(|(name, table)| (*name, table)).collect::<Vec<_>>())?
        .into_reply()
        .into_parts()
        .0)
}

fn gives(cases: &[(&str, &str)]) {
    let misses = cases.iter().map(|(sql, expected)| (sql, expected, ask(sql)));
    let misses: Vec<_> =
        misses.filter(|(_, expected, got)| !got.as_ref().is_ok_and(|it| it.contains(**expected))).collect();
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn arithmetic_is_done_in_decimals() {
    gives(&[
        ("SELECT Price - 1000000 FROM o WHERE Client = 'Brook'", ": 0.100\n"),
        ("SELECT \"Order\" FROM o WHERE Qty * Price = 0.3", "Order: 1\n"),
        ("SELECT round(Price, 2) FROM o WHERE \"Order\" = 3", ": 1.01\n"),
        ("SELECT COUNT(*) / 8, AVG(Qty), MEDIAN(Price) FROM o", ": 0.5\nAverage Qty: 2\nMedian Price: 4.2525\n"),
        ("SELECT SUM(Price) / 7 FROM o", ": 142858.386429 (rounded)"),
        ("SELECT SUM(Qty) OVER (ORDER BY Day ROWS 1 PRECEDING) FROM o", "| 3 |\n| 4 |\n| 3 |\n| 2 |"),
        ("SELECT MAX(Day) - MIN(Day) FROM o", ": 297\n"),
    ]);
}

#[test]
fn a_pattern_that_names_a_month_finds_its_days() {
    gives(&[("SELECT SUM(Qty) FROM o WHERE Day LIKE 'April 2031%'", ": 3\n")]);
}

#[test]
fn what_sqlite_gets_wrong_in_silence_comes_out_right() {
    gives(&[
        ("SELECT COUNT(*) FROM o WHERE Qty * Price > '1'", "Count: 2\n"),
        ("SELECT COUNT(*) FROM o WHERE strftime('%Y', Day) = 2031 AND strftime('%m', Day) = '4'", "Count: 2\n"),
        ("SELECT COUNT(*) FROM o WHERE Day = 'April 2031' OR Day > 2031", "Count: 3\n"),
        ("SELECT \"Order\" FROM o WHERE \"Order\" NOT IN (SELECT \"Order\" FROM bank)", "| 2 |\n| 3 |\n["),
        (
            "SELECT COUNT(DISTINCT Client), COUNT(DISTINCT upper(substr(Client, 1, 1))) FROM o",
            "Client: 3\nCount of different Part of Client: 3\n",
        ),
        ("SELECT COUNT(*) FROM o WHERE trim(Status) = 'PAID'", "Count: 2\n"),
        ("SELECT COUNT(*) FROM o WHERE Status <> 'paid'", "Count: 2\n"),
        ("SELECT COUNT(*) FROM o WHERE Status = '' OR Qty = NULL", "Count: 2\n"),
        ("SELECT Client FROM o ORDER BY Qty LIMIT 1", "Client: Brook\n"),
        ("SELECT Boat FROM race ORDER BY Place DESC LIMIT 1", "Boat: Auk\n"),
        ("SELECT Boat FROM race WHERE CAST(Place AS INTEGER) = 9", "Boat: Petrel\n"),
        ("SELECT Client, MAX(Price) FROM o", "Client: Brook\n"),
        ("SELECT Time FROM race WHERE row = (SELECT row FROM race WHERE Boat = 'tern') + 1", "Time: DNF\n"),
        ("SELECT AVG(Time) FROM race WHERE Time < 60 AND Currency = 'EUR'", ": 57.4\n"),
        (
            "SELECT Qty / (SELECT Qty FROM o WHERE \"Order\" = 'Total') FROM o",
            "| 0.5 |\n| 0.166667 (rounded) |\n| 0.333333 (rounded) |\n|  |\n[",
        ),
    ]);
}

#[test]
fn groups_joins_and_unions_keep_their_meaning() {
    gives(&[
        (
            "SELECT strftime('%Y-%m', Day) m, SUM(Qty * Price) s FROM o GROUP BY m HAVING s > 0 ORDER BY m",
            "| 2031-03 | 0.300 |\n| 2031-04 | 1000002.110 |\n[3 of 4 rows",
        ),
        ("SELECT Currency, SUM(Fee) FROM race GROUP BY 1", "| EUR | 11 EUR |\n| JPY | 900 JPY |"),
        ("SELECT DISTINCT Client FROM o ORDER BY 1 DESC", "| Cole |\n| Brook |\n| Alder |\n"),
        (
            "SELECT SUM(b.Sum) FROM o JOIN bank b USING (\"Order\")",
            ": 7.80\n[o: 2 of 4 rows used, in rows 2 to 5; the join repeats some",
        ),
        (
            "WITH p AS (SELECT \"Order\" n, SUM(Sum) s FROM bank GROUP BY 1) SELECT SUM(Price) FROM o JOIN p ON n = \"Order\"",
            ": 7.600\n",
        ),
        (
            "SELECT COUNT(*) FROM o WHERE NOT EXISTS (SELECT 1 FROM bank WHERE bank.\"Order\" = o.\"Order\")",
            "Count: 2\n",
        ),
        ("SELECT COUNT(*) FROM (SELECT Client FROM o UNION SELECT lower(Client) FROM o)", "Count: 3\n"),
        ("SELECT Qty FROM o UNION ALL SELECT Sum FROM bank ORDER BY 1 DESC LIMIT 1", "Qty: 9\n"),
        ("SELECT Boat, RANK() OVER (ORDER BY Fee DESC) FROM race WHERE Currency = 'EUR'", "| Tern | 1 |\n| Skua | 2 |"),
    ]);
}

#[test]
fn times_missing_rows_and_repeated_names_keep_their_meaning() {
    gives(&[
        ("SELECT SUM((log.End - Start) * 24), COUNT(DISTINCT Start) FROM log WHERE Start = '2031-01-25'", "1.75"),
        ("SELECT Month FROM log WHERE Start < '2031-01-25 12:00' AND substr(Start, 4, 2) = '01'", "Month: Jan\n"),
        ("SELECT Month, 200 * Tax / 100 FROM log ORDER BY Month", "| Jan | 30 |\n| Feb | 10 |"),
        (
            "SELECT * FROM (SELECT o.Client, b.Client FROM o, o b WHERE o.Qty = 1 AND b.Qty = 3)",
            "Client: Brook\nClient: Alder\n",
        ),
        ("SELECT COUNT(*) FROM bank b LEFT JOIN o ON o.\"Order\" = b.\"Order\" WHERE Client <> 'Cole'", "Count: 2\n"),
        ("SELECT Client, SUM(Qty) Qty FROM o GROUP BY Client HAVING Qty > 4", "Client: Alder\n"),
        ("SELECT quarter(Day) Day, COUNT(*) FROM o GROUP BY Day", "| 1 | 2 |\n| 2 | 2 |"),
        ("SELECT SUM(Fee * CASE Currency WHEN 'JPY' THEN 0.01 ELSE 1 END) FROM race", ": 20\n"),
        ("SELECT MIN(Time) FROM race WHERE Currency = 'EUR'", ": 57.4\n[3 of"),
        ("SELECT COUNT(*) FROM o WHERE Day > date('now', '+1000 years')", "Count: 0\n"),
    ]);
}

#[test]
fn a_tie_is_marked_and_an_alias_is_never_shown() {
    gives(&[
        (
            "SELECT Boat FROM race WHERE Boat <> 'Auk' ORDER BY Time LIMIT 1",
            "Boat: Skua\n[A tie. Level with the last row: Boat Tern]",
        ),
        ("SELECT Boat, MIN(Time) FROM race WHERE Boat <> 'Auk'", "[A tie"),
        ("SELECT Day FROM o WHERE Client = (SELECT Client FROM o GROUP BY 1 ORDER BY COUNT(*) LIMIT 1)", "[A tie"),
    ]);
    assert!(
        !ask("SELECT SUM(Qty) AS \"4711\", MAX(CASE WHEN Qty > 4712 THEN Qty END) FROM o").unwrap().contains("471")
    );
}

#[test]
fn a_query_that_might_be_wrong_fails_with_its_cause() {
    for (sql, words) in [
        ("SELECT SUM(\"Prize\") FROM o", "has no column \"Prize\". It has Order, Client"),
        ("SELECT SUM(Client) FROM o", "not numbers"),
        ("SELECT Client, SUM(Price) FROM o", "Client differs"),
        ("SELECT COUNT(*) FROM o WHERE Client = 'Adler'", "No Client is \"Adler\". It holds Alder, Brook, Cole."),
        ("SELECT COUNT(*) FROM o WHERE Client IN ('Cole', 'open')", "The column Status holds it."),
        ("SELECT COUNT(*) FROM o WHERE Client LIKE '%Dale%'", "No Client is"),
        ("SELECT COUNT(Qty > 1) FROM o", "counts every row"),
        ("SELECT Qty / 0 FROM o", "by zero"),
        ("SELECT SUM(Price) FROM o JOIN bank ON o.\"Order\" = bank.\"Order\"", "The join repeats row 2 of o"),
        ("SELECT Client FROM o WHERE Qty IN (SELECT Qty FROM bank)", "bank has no column \"Qty\""),
        ("SELECT (SELECT Price FROM o WHERE Client = 'Alder') FROM bank", "more than one Price"),
        ("SELECT SUM(Fee) FROM race", "mix EUR and JPY"),
        ("SELECT SUM(f) FROM (SELECT Fee * 2 AS f FROM race)", "mix EUR and JPY"),
        ("SELECT Boat FROM race ORDER BY Fee DESC LIMIT 1", "mix EUR and JPY"),
        ("SELECT SUM(coalesce(Time, 0)) FROM race", "\"DNF\", which cannot be read"),
        ("SELECT year(Client) FROM o", "is not one day"),
        ("SELECT 200 * (1 + Tax) FROM log", "Divide it by 100"),
        ("SELECT Month FROM log WHERE Tax > 0.1", "15% is 15"),
        ("SELECT SUM(Qty), SUM(CASE WHEN \"Order\" = 'Total' THEN Qty END) FROM o", "row of totals"),
        ("SELECT SUM(Price) FROM bank JOIN o USING (\"Order\")", "The join repeats"),
        ("SELECT COUNT(*) FROM o GROUP BY (month(Day) + 2) / 3", "floor()"),
        ("SELECT CAST(Price AS INTEGER) FROM o", "cut off"),
        ("SELECT date(Day, '+2 weeks') FROM o", "cannot be moved"),
        ("SELECT 4711", "reads no table"),
    ] {
        assert!(ask(sql).is_err_and(|fault| fault.contains(words)), "{sql}: {:?}", ask(sql));
    }
}

#[test]
fn nothing_but_reading_is_possible_and_that_within_limits() {
    let many = |count: usize| (0..count).map(|n| format!("o t{n}")).collect::<Vec<_>>().join(", ");
    let doubled = format!("SELECT {}Client{} FROM o", "replace(".repeat(12), ", 'l', 'llllllllll')".repeat(12));
    for (sql, words) in [
        ("VACUUM INTO 'x'", ""),
        ("PRAGMA writable_schema = 1", ""),
        ("SELECT load_extension('x') FROM o", "cannot have"),
        ("SELECT * FROM o, pragma_table_info('t0')", "cannot have"),
        ("SELECT * FROM o, sqlite_master", "sqlite_master"),
        ("WITH RECURSIVE n AS (SELECT Qty FROM o UNION ALL SELECT Qty FROM n) SELECT * FROM n", "made from itself"),
        (&format!("SELECT COUNT(*) FROM {}", many(30)), "more than 3 seconds"),
        (&doubled, "over 1 MB"),
        (&format!("SELECT {}1{} FROM o", "(".repeat(500), ")".repeat(500)), "cannot be read"),
        (&format!("SELECT Qty{} FROM o", " BETWEEN 1 AND 2".repeat(40)), "nested too deeply"),
    ] {
        assert!(ask(sql).is_err_and(|fault| fault.contains(words)), "{sql}: {:?}", ask(sql));
    }
}
