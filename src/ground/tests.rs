use serde_json::json;

use super::*;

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
        assert_eq!(evidence().check_text(text), Ok(()), "{text}");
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
    ] {
        let evidence = Evidence::from_texts([given]);
        assert_eq!(evidence.check_text(right), Ok(()), "{given}");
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
    let check = |shape, value| evidence().check_value(&field(shape), &value);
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
        for figure in figures::find(&without_dates(&text).1) {
            assert!(own.supports(&figure), "{text:?} does not support its own {figure:?}");
        }
        drop(evidence().check_text(&text));
    }
}

#[test]
fn a_percentage_gives_its_factors_however_it_is_spelled() {
    let field = Field::sample("factor", Shape::Number, false);
    for spelling in ["%", " percent", " per cent", " Prozent", " pour cent", " por ciento", " per cento"] {
        let evidence = Evidence::from_texts([&*format!("15{spelling} of 80")]);
        assert_eq!(evidence.check_value(&field, &json!(0.15)), Ok(()), "{spelling}");
    }
    assert!(Evidence::from_texts(["15 per day"]).check_value(&field, &json!(0.15)).is_err());
}
