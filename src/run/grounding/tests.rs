use serde_json::json;

use super::*;

fn evidence() -> Evidence {
    Evidence::from_texts([
        "# Club year 2031\nFee: 1.234,50 EUR, 15% off.\nShare: 0.254\nMeet on Friday 7 March at 14:30.",
        "- oar\n- rope\n- sail\n- mast\nThe motto is: Row together, always. See https://example.org/club.",
        "Mean: 23.6666666667 (rounded)\nFund: 1249000\nPaid 03/04/2031",
        "What is due in nine weeks for sixty-three boats?",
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
fn operands_come_from_the_evidence_or_are_constants() {
    let field = |shape| Field::sample("x", shape, true);
    let check = |shape, value| evidence().check_value(&field(shape), &value);
    assert_eq!(check(Scalar::Number, json!([1234.5, 0.15, 0.85, -63, 60, 23.67])), Ok(()));
    assert_eq!(check(Scalar::Number, json!([63, 1234])), Err(Fault::Ungrounded("1234".into())));
    let strict = Field { constants: Vec::new(), ..field(Scalar::Number) };
    assert_eq!(evidence().check_value(&strict, &json!([63, 60])), Err(Fault::Ungrounded("60".into())));
    assert_eq!(check(Scalar::Date, json!("2031-03-07")), Ok(()));
    assert_eq!(check(Scalar::Date, json!("2031-04-03")), Err(Fault::AmbiguousDate("03/04/2031".into())));
}

#[test]
fn no_text_breaks_the_readers() {
    let mut random = fastrand::Rng::with_seed(11);
    let pieces = [
        "1", "23", "456", "2031", ",", ".", "/", "-", " ", "\n", "\"", "%", "May", "hundred", "nine", "billion", "and",
        "é", "年", "th", "http://", "|", "--", "- ",
    ];
    for _ in 0..2_000 {
        let text: String = (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let own = Evidence::from_texts([text.as_str()]);
        for figure in numbers::find(&without_dates(&text).1) {
            assert!(own.supports(&figure), "{text:?} does not support its own {figure:?}");
        }
        drop(evidence().check_text(&text));
    }
}
