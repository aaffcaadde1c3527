use super::*;

fn copying() -> Copying {
    let request = "A room at 'Lux' in Zürich West for 2, three nights or a week, 1.5 km away";
    Copying {
        given: words([request]),
        described: words(["the city, default any"]),
        request: request.into(),
        evidence: Evidence::from_texts([request]),
        leanings: Leanings { own_word: 4.0, null: 2.0, guess: 3.0, default: 1.0 },
    }
}

fn cost(written: &str, piece: &str, notes: &mut Notes) -> f32 {
    let mut contenders = [Contender { token: 0, piece: piece.into(), logit: 0.0 }];
    copying().charge(written, &mut contenders, notes);
    -contenders[0].logit
}

/// The record with every value but the last in doubt.
fn withdrawn(json: &str) -> String {
    let mut doubts: BTreeSet<_> = json.match_indices("\":").map(|(at, _)| at + 2).collect();
    doubts.pop_last();
    let mut json = json.to_owned();
    copying().withdraw_guesses(&mut json, &Notes { doubts, ..Notes::default() });
    json
}

#[test]
fn only_null_and_the_piece_that_leaves_the_known_words_pay() {
    for (written, piece, expected) in [
        ("\"", "Zur", 0.0),
        ("\"Zur", "ich", 0.0),
        ("ich", "\",", 0.0),
        ("a\":", " null", 2.0),
        ("\"Zurich", " North", 4.0),
        ("Swi", "ss", 0.0),
        ("\"Lux", ":", 4.0),
    ] {
        assert_eq!(cost(written, piece, &mut Notes::default()), expected, "{written}|{piece}");
    }
}

#[test]
fn a_described_word_pays_only_where_it_opens_a_doubted_text() {
    let mut notes = Notes::default();
    assert_eq!(cost("{\"a\": \"", "any", &mut notes), 0.0);
    cost("{\"a\":", " null", &mut notes);
    assert_eq!(cost("{\"a\": \"", "any", &mut notes), 1.0);
    assert_eq!(cost("{\"a\": \"", "room", &mut notes), 0.0);
}

#[test]
fn a_wrong_turn_is_found_where_it_began() {
    for (written, piece, expected) in [
        ("\"ZU", "G", Some(1)),
        ("\"in Zu", "\",", Some(4)),
        ("\"Zur", "ich", None),
        ("\"Zurich", "\",", None),
        ("\"night", "\"", None),
        ("\"Swi", "ss", None),
        (r#"["room", "Bern"#, "\"]", Some(6)),
        (r#"["Chur", "Bern"#, "\"]", None),
        (r#"["room"], "a": "Lux", "b"#, "\":", None),
        (r#""Zurich West", "b": "west"#, "\"}", Some(7)),
        (r#""Zurich West", "b": "West"#, " for", None),
    ] {
        assert_eq!(copying().false_start(written, piece), expected, "{written}|{piece}");
    }
}

#[test]
fn a_wrong_turn_is_retried_once_at_a_charge_and_later_doubts_are_forgotten() {
    let mut notes = Notes { doubts: [0, 9].into(), ..Notes::default() };
    assert!(notes.retry("\"ZU") && !notes.retry("\"ZU"));
    assert_eq!(notes.doubts, [0].into());
    assert_eq!([cost("\"", "ZU", &mut notes), cost("\"", "Zur", &mut notes)], [4.0, 0.0]);
}

#[test]
fn a_doubted_value_stays_only_if_some_of_it_was_given() {
    assert_eq!(
        withdrawn(r#"{"a": "Zurich", "b": 25, "c": ["Bern"], "d": 2, "e": 52}"#),
        r#"{"a": "Zurich", "b": null, "c": null, "d": 2, "e": 52}"#
    );
}

#[test]
fn a_doubted_number_stays_if_it_was_given_in_words_or_in_another_unit() {
    let json = r#"{"a": 3, "b": 1500, "c": 7, "d": 0}"#;
    assert_eq!(withdrawn(json), json);
}

#[test]
fn a_doubted_text_goes_if_its_only_mention_fills_an_earlier_place() {
    assert_eq!(withdrawn(r#"{"a": "Lux", "b": "Lux", "c": 0}"#), r#"{"a": "Lux", "b": null, "c": 0}"#);
}
