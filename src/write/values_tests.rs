use serde_json::json;

use super::*;

#[test]
fn a_list_is_read_however_it_is_wrapped() {
    let fields = [Field::sample("factors", Shape::Number, true)];
    for reply in [
        "[1200, 3]",
        "[1200,3]",
        "```json\n[1200, 3]\n```",
        "```[1200, 3]```",
        "`[1200, 3]`",
        "1200, 3",
        "[1,200, 3]",
        "- 1200\n- 3",
        "[\"1200.00 EUR\", \"3\"]",
        "[$1200; 3]",
        "Here:\n```\n[1200, 3]\n```",
        "{\"Factors\": [1200, 3]}",
    ] {
        assert_eq!(parse(reply, &fields), Ok(vec![Some(json!([1200, 3]))]), "{reply}");
    }
}

#[test]
fn a_list_of_words_serves_as_text() {
    let fields = [Field::sample("keywords", Shape::Text, false)];
    assert_eq!(parse(r#"["spare", "key"]"#, &fields), Ok(vec![Some(json!("spare key"))]));
    assert!(parse("[]", &fields).is_err());
}

#[test]
fn numbers_stay_exact() {
    let fields = [Field::sample("a", Shape::Number, false), Field::sample("b", Shape::Number, true)];
    let reply = r#"{"b": [0.1, 9007199254740993], "a": 0.12345678901234567891}"#;
    let expected = vec![Some(json!("0.12345678901234567891")), Some(json!([0.1, 9007199254740993u64]))];
    assert_eq!(parse(reply, &fields), Ok(expected));
}

#[test]
fn a_doubtful_number_is_refused() {
    for reply in ["12,5", "0,125", "12 * 3", "15%", "2 million", "null", "1e999999", "twelve"] {
        assert!(parse(reply, &[Field::sample("a", Shape::Number, false)]).is_err(), "{reply}");
    }
    assert!(parse("1.5", &[Field::sample("days", Shape::Integer, false)]).is_err());
}

#[test]
fn a_lone_text_is_taken_as_it_stands() {
    let fields = [Field { free: true, ..Field::new("body", "", Shape::Text) }];
    for text in ["true", "007", "2019-2020", "{\"a\": 1}", "[1, 2]", "Run this:\n```sh\nls\n```\nThanks."] {
        assert_eq!(parse(text, &fields), Ok(vec![Some(json!(text))]));
        assert_eq!(parse(&json!({ "body": text }).to_string(), &fields), Ok(vec![Some(json!(text))]));
    }
}

#[test]
fn records_keep_their_types_and_drop_what_nobody_gave() {
    let optional = |field| Field { optional: true, ..field };
    let parts = [
        ("max", Field::new("most", "", Shape::Number)),
        ("mode", Field { among: vec![json!("Fast"), json!(2)], ..Field::new("mode", "", Shape::Text) }),
        ("all", optional(Field::new("all", "", Shape::Boolean))),
        ("owner", Field { nullable: true, ..Field::new("owner", "", Shape::Text) }),
    ];
    let fields = parts.map(|(key, field)| (key.to_owned(), field)).into();
    let filters = Field { list: true, fields, ..Field::new("filters", "", Shape::Record) };
    let fields = [filters, Field::new("extra", "", Shape::Json), optional(Field::new("note", "", Shape::Text))];
    let reply = r#"{"filters": [{"most": 1.5e-3, "mode": "fast", "all": null}], "extra": {"n": [1, "2"]}, "note": ""}"#;
    let filters = json!([{ "max": 0.0015, "mode": "Fast", "owner": null }]);
    assert_eq!(parse(reply, &fields), Ok(vec![Some(filters), Some(json!({ "n": [1, "2"] })), None]));
    assert_eq!(parse(r#"{"filters": [{"mode": 2}]}"#, &fields), Ok(vec![None, None, None]));
    assert!(parse(r#"{"filters": [{"most": 1, "mode": "slow"}]}"#, &fields).is_err());
    assert!(parse(r#"{"name": "search", "arguments": {}}"#, &fields).is_err());
}

#[test]
fn a_list_without_spaces_keeps_its_numbers_apart() {
    let ids = Field { list: true, ..Field::new("ids", "", Shape::Integer) };
    let fields = [ids, Field::new("most", "", Shape::Integer)];
    assert_eq!(parse(r#"{"ids": [101,102], "most": 5}"#, &fields), Ok(vec![Some(json!([101, 102])), Some(json!(5))]));
    assert_eq!(parse(r#"{"ids": [1], "most": 1,200}"#, &fields), Ok(vec![Some(json!([1])), Some(json!(1200))]));
}

#[test]
fn a_text_keeps_the_code_in_it_and_may_be_empty_in_a_record() {
    let body = Field::new("body", "", Shape::Text);
    for text in ["Run this:\n```sh\nls\n```\nThanks.", r#"Send {"body": 1} to it."#] {
        assert_eq!(parse(text, std::slice::from_ref(&body)), Ok(vec![Some(json!(text))]));
    }
    let edit = Field { fields: [("new".to_owned(), body)].into(), ..Field::new("edit", "", Shape::Record) };
    assert_eq!(parse(r#"{"body": ""}"#, &[edit]), Ok(vec![Some(json!({ "new": "" }))]));
}
