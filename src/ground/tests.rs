use serde_json::json;

use super::*;
use crate::write::{Field, Shape};

fn evidence() -> Evidence {
    Evidence::from_texts([
        "# Club year 2031\nFee: 1.234,50 EUR, 15% off.\nShare: 0.254\nMeet on Friday 7 March at 14:30.",
        "- oar\n- rope\n- sail\n- mast\nThe motto is: Row together, always. See https://example.org/club.",
        "Mean: 23.6666666667 (rounded)\nFund: 1249000\nPaid 03/04/2031",
        "What is owed in nine weeks for sixty-three boats?",
    ])
}

#[test]
fn ordinary_spellings_pass() {
    for text in [
        "It is 1,234.50 EUR.",
        "€1234.5",
        "1 234,50 €",
        "63 boats",
        "Nine weeks.",
        "About 23.67.",
        "About 24.",
        "25.4% of it",
        "25 percent",
        "There are four items.",
        "1. oar\n2. rope",
        "On March 7, 2031.",
        "2031-03-07",
        "7. März",
        "the 7th",
        "am Freitag",
        "at 2:30 pm",
        "1.2 million",
        "\"row together always\"",
        "(https://example.org/club)",
        "Paid 03/04/2031.",
        "That is the one.",
    ] {
        assert_eq!(evidence().check_text(text).err(), None, "{text}");
    }
}

#[test]
fn anything_invented_is_named() {
    for (text, fault) in [
        ("It is 36 EUR.", "36"),
        ("Thirty-six boats.", "Thirty-six"),
        ("1,234.60", "1,234.60"),
        ("23.5", "23.5"),
        ("7 boats", "7"),
        ("On 8 March 2031.", "8 March 2031"),
        ("On 7 March 2032.", "7 March 2032"),
        ("8. März 2031", "8. März 2031"),
        ("On Monday.", "Monday"),
        ("It says “row alone”.", "row alone"),
        ("See https://example.org/clu.", "https://example.org/clu"),
    ] {
        assert_eq!(evidence().check_text(text), Err(Fault::Ungrounded(fault.into())), "{text}");
    }
}

#[test]
fn a_figure_passes_in_another_spelling_and_not_as_another_figure() {
    for (given, right, wrong) in [
        ("three at 36", "36.00", "36,000"),
        ("three at 36", "3 at 36", "3 600"),
        ("2.500 kg", "2.5 kg", "25 kg"),
        ("18,24,30", "24 and 30", "24.3"),
        ("120,135,150", "135", "120,135"),
        ("12.50,13.75", "12.5", "50"),
        ("Jan 18\nFeb 24", "18 and 24", "21"),
        ("Open Mon–Fri", "On Wednesday", "On Saturday"),
        ("Saturday to Monday", "On Sunday", "On Tuesday"),
        ("9 am to 2 pm", "9:00 to 14:00", "21:00"),
        ("14:30", "2:30 pm", "2:30 am"),
        ("2031-03-14", "14 марта 2031", "15 марта 2031"),
        ("2031-03-14", "3月14日", "3月15日"),
        ("fünfzehn", "15", "50"),
        ("Revenue in EUR thousands: 6,259", "EUR 6,259,000.", "EUR 6,259."),
        ("| $m | 2031 |\n| Sales | 82.5 |", "Sales were 82.5, or $82.5 million.", "Sales were $82.5."),
        ("(in thousands)\n| | 2031 |\n| Result | $(1,204) |", "A loss of $1.2 million.", "A profit of $1.2 million."),
        ("Result: -4,200 EUR", "It is −€4,200.", "It is 4,200 EUR."),
        ("Fee: 45 EUR, for half a million", "500,000", "a million"),
        ("Items: 12 at 345 EUR.", "12 for €345", "12 345 EUR"),
        ("Takes 1½ hours.", "90 minutes", "2.5 hours"),
        ("Beginn 14.30 Uhr, Ende 9 pm", "At 2:30 p.m.", "At 9 am."),
        ("Rate 1.5E+06", "1.5 million", "1.5"),
        ("Rent: 900 EUR", "９００ EUR", "٤٥٠ EUR"),
        ("Price: 36", "It is 36.", "It is 36 GBP."),
        ("In CAD: $5", "5 CAD", "5 AUD"),
        ("Chair: 12 pieces at 189 EUR.", "Item,Count,Price\nChair,12,189", "Chair,12,198"),
        (
            "Chair, signed November 07, 2025.",
            r#"It is {"product": "Chair", "day": "2025-11-07"}"#,
            r#"{"day": "2025-11-08"}"#,
        ),
        ("Open: Anna, Ben, Carla, Dev.", "4 are open: Anna, Ben, Carla and Dev.", "They owe 4 EUR."),
        (
            "Refunds go to Anna Braun, anna@firm.example.",
            "Write to Ms Braun, Anna@firm.example.",
            "They go to Anna Schmidt.",
        ),
        ("Write to anna@firm.example.", "anna@firm.example", "anna@other.example"),
        ("The lease ends on 2031-03-31.", "It ends in March.", "It ends in October."),
        (
            "Die Miete ist am Ersten zu zahlen.",
            "It says \"the rent is due at the start\".",
            "It says \"die Miete ist frei\".",
        ),
        ("The lamp came broken.", "Subject: \"About my lamp\"", "You wrote \"about my lamp\"."),
        (
            "Total: 2,698.92 EUR",
            "**Invoice Summary**\nStep 1: The Amount Due is about **€2,700**.",
            "**2,698.92** US dollars",
        ),
        (
            "Revenue was EUR 6.2 million.",
            "| Year | Revenue (EUR million) |\n|---|---|\n| Last | 6.2 |",
            "| Item | USD million |\n|---|---|\n| All | 6.2 |",
        ),
        ("Sales of €2-3 million, within 30 days.", "€2 million, by a 30-day term.", "A 30-month term."),
        (
            "(in thousands, except per share)\n| | A |\n| Sales | $6,259 |\n| Profit per share | $1.25 |",
            "$1.25, on $6,259 (in thousands).",
            "$1,250",
        ),
        ("Change: -15.8%", "It contracted by 15.8%.", "It rose by 15.8% from the year before."),
        ("Die Frist ist drei Monate.", "Laut Vertrag drei Monate, wenn Sie Fragen haben.", "Sie ist drei Wochen."),
        (
            "Due on 2031-03-04, says the CEO.",
            "The Chief Executive Officer says Tuesday, March 4, 2031.",
            "Monday, March 4, 2031.",
        ),
        ("Ask Christine Schmidt.", "Contact: Christine", "Contact: Christopher"),
        (
            "The fee is due in full, in cash, at once.",
            "It says \"the fee is due ... at once\", and not \"late fee\".",
            "It says \"no fee\".",
        ),
        ("It costs $0.50, from 14h30.", "50 cents, from 2:30 PM.", "5 cents"),
        ("commit 97df366a01", "It is 97df366.", "It is 97df367."),
    ] {
        let evidence = Evidence::from_texts([given]);
        assert_eq!(evidence.check_text(right).err(), None, "{given}");
        assert!(evidence.check_text(wrong).is_err(), "{wrong} passed on {given}");
    }
}

#[test]
fn a_score_sees_signs_numerals_and_years() {
    let values = |text| numbers_in(text).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(values("-7 days, not 3-5 or 36,000"), ["-7", "3", "5", "36000"]);
    assert_eq!(values("One day, neun Tage, the first half of 3 May 2022"), ["1", "9", "2022"]);
}

#[test]
fn operands_come_from_the_evidence_or_are_constants() {
    let field = |shape| Field::sample("x", shape, true);
    let check = |shape, value| evidence().check_value(&field(shape), &value).map(drop);
    assert_eq!(check(Shape::Number, json!([1234.5, 0.15, 0.85, -63, 60, 23.67])), Ok(()));
    assert_eq!(check(Shape::Number, json!([63, 1234])), Err(Fault::Ungrounded("1234".into())));
    let strict = Field { constants: Vec::new(), ..field(Shape::Number) };
    assert_eq!(evidence().check_value(&strict, &json!([63, 60])), Err(Fault::Ungrounded("60".into())));
    assert_eq!(check(Shape::Date, json!("2031-03-07")), Ok(()));
    assert_eq!(check(Shape::Date, json!("2031-04-03")), Err(Fault::AmbiguousDate("03/04/2031".into())));
}

#[test]
fn no_text_breaks_the_readers() {
    let mut random = fastrand::Rng::with_seed(11);
    let pieces = [
        "1", "23", "456", "2031", ",", ".", "/", "-", " ", "\n", "\"", "%", "May", "hundred", "nine", "billion", "and",
        "é", "年", "th", "http://", "|", "--", "- ", ":", "pm", "Mon", "to", "月",
    ];
    for _ in 0..2_000 {
        let text: String = (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let own = Evidence::from_texts([text.as_str()]);
        let read = context::in_context(&text, &spans::without_dates(&text).1);
        for claim in read.into_iter().filter(|(it, _)| !it.readings.is_empty()).map(|it| meaning::Claim::new(it, &text))
        {
            assert!(own.supporting(&claim).is_some(), "{text:?} does not support its own {:?}", claim.figure());
        }
        drop(evidence().check_text(&text));
    }
}

#[test]
fn a_percentage_gives_its_factors_however_it_is_spelled() {
    let field = Field::sample("factor", Shape::Number, false);
    for spelling in ["%", " percent", " per cent", " Prozent", " pour cent", " por ciento", " per cento"] {
        let evidence = Evidence::from_texts([&*format!("15{spelling} of 80")]);
        assert!(evidence.check_value(&field, &json!(0.15)).is_ok(), "{spelling}");
    }
    assert!(Evidence::from_texts(["15 per day"]).check_value(&field, &json!(0.15)).is_err());
}

const ACCOUNTS: &str = "| | 2031 | 2030 |\n| --- | --- | --- |\n| Rent | 840 | 700 |\n| Result | (95) | 50 |\n\
                        A loan of $1.2 million, a grant of $0.3 million, a gift of $400 and a fee of 30 EUR.";

fn formula(text: &str) -> Result<String, Fault> {
    let found =
        Evidence::from_texts([ACCOUNTS]).check_value(&Field::sample("x", Shape::Formula, false), &json!(text))?;
    Ok(found.text)
}

#[test]
fn each_operand_of_a_formula_is_a_figure_with_its_labels() {
    assert_eq!(formula("(840 - 700) * 100").unwrap(), "(840 (Rent, 2031) - 700 (Rent, 2030)) * 100");
    for right in ["(840 + 700 + -95) / 3", "round(840 * 12, 2)", "1200000 + 400", "1.2 + 400 / 1000000", "abs(-95)"] {
        assert_eq!(formula(right).err(), None, "{right}");
    }
    assert_eq!(formula("(840 + 700) / 3"), Err(Fault::Ungrounded("3".into())));
    assert_eq!(formula("840 + 24"), Err(Fault::Ungrounded("24".into())));
    assert_eq!(formula("(95) - 50"), Err(Fault::Misread { written: "95".into(), given: "-95".into() }));
    for unlike in ["1.2 + 400", "400 + 30", "840 700"] {
        assert!(matches!(formula(unlike), Err(Fault::Malformed(_))), "{unlike}");
    }
}

#[test]
fn a_result_has_the_scale_and_unit_of_its_operands() {
    for (formula, result, right, wrong) in [
        ("1.2 + 0.3", "1.5", "$1,500,000", "$1.5"),
        ("400 * 12", "4800", "$4,800", "4,800 EUR"),
        ("700 / 840", "0.8333333333 (rounded)", "83.3%", "0.83%"),
        ("(840 - 700) / 700 * 100", "20", "By 140, or 20%.", "2000%"),
        ("840 / 700 - 1", "0.2", "20%", "0.2%"),
        ("1.2 * 12", "14.4", "$14.4 million", "14.4%"),
        ("1.2 * 1000000 - 400", "1199600", "$1,199,600", "$1,199,600 million"),
        ("700 - 840", "-140", "It fell by 140.", "It rose by 140."),
    ] {
        let mut evidence = Evidence::from_texts([ACCOUNTS]);
        evidence.read_result(formula, result, Some(formula), 1);
        assert_eq!(evidence.check_text(right).err(), None, "{formula}");
        assert!(evidence.check_text(wrong).is_err() && evidence.check_text("A grant of $0.3").is_err(), "{formula}");
    }
}

#[test]
fn a_figure_is_spelled_as_another_text_rounds_it() {
    assert_eq!(spelled_like("0.0220188 (rounded) of 1204, or 7", "2.20% of 1,204 in all 8"), "2.20% of 1,204, or 7");
    assert_eq!(spelled_like("8.5, or 3 kg", "It is 8.5 million USD for 3 t."), "8.5 million USD, or 3 kg");
}

#[test]
fn a_query_cannot_make_its_own_evidence() {
    let check = |sql: &str| evidence().check_value(&Field::sample("x", Shape::Sql, false), &json!(sql)).err();
    assert_eq!(check("SELECT round(a * 0.85 * 100.0, 3) || ' - ' FROM t WHERE b > 4711 LIMIT 9"), None);
    assert_eq!(check("SELECT a + 4711 FROM t"), Some(Fault::Ungrounded("4711".into())));
    assert_eq!(check("SELECT 'Peter' FROM t"), Some(Fault::Ungrounded("Peter".into())));
}

#[test]
fn a_draft_may_propose_a_time_and_not_an_amount() {
    let mut evidence = Evidence::from_texts(["The lease ends on 30 June 2031."]);
    let draft = "Dear Landlord, have you 15 minutes on Monday at 10 am?";
    assert!(evidence.check_text(draft).is_err());
    evidence.request = "What notice is the draft subject to?".into();
    assert!(evidence.check_text(draft).is_err());
    evidence.request = "Draft an email to the landlord.".into();
    assert!(evidence.check_text(draft).is_ok() && evidence.check_text("I owe you 15 EUR.").is_err());
}
