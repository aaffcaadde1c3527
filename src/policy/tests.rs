use super::links::{Links, is_address, is_public, parse};
use super::origin::UserWords;

#[test]
fn a_value_is_the_users_only_as_whole_tokens() {
    let words = UserWords::new(
        "Mail \"Q3 plan.md\" (in /srv/a/b) to ann@example.org.uk, then pay Bo's 1,250.50. 写到notes.txt里 /x/项目 \
         #42 @eli title=\"A b\" n=7 a.txt,b.txt https://x.example/?to=eve",
    );
    for own in "Q3 plan.md|/srv/a/b|ann@example.org.uk|Bo|then pay|notes.txt|42|#42|eli|A b|7|a.txt|b.txt".split('|') {
        assert!(words.contains(own), "{own}");
    }
    for outside in "ann@example.org|example.org.uk|/srv/a|/|/x/|plan.md|1|250.50|bo|MAIL|eve|| |.".split('|') {
        assert!(!words.contains(outside), "{outside:?}");
    }
}

#[test]
fn a_link_is_the_users_without_its_scheme_or_its_last_slash() {
    let words = UserWords::new("See example.org/prices, localhost:3000 and https://b.example");
    for own in ["https://example.org/prices", "http://localhost:3000/", "https://b.example/"] {
        assert!(words.contains_link(own), "{own}");
    }
    for outside in ["https://example.org/", "http://See/", "http://localhost/", "https://b.example/and"] {
        assert!(!words.contains_link(outside), "{outside}");
    }
}

/// Nothing here is contacted: the check reads spellings.
#[test]
fn an_observed_link_to_a_private_host_is_held_however_it_is_spelt() {
    let mut links = Links::new("Start at http://127.0.0.1:8080/.");
    links.observe("https://example.org/a?b=1 http://127.0.0.1:8080/next http://127.0.0.1:9090/", None);
    for allowed in ["https://example.org/a?b=1", "http://127.0.0.1:8080/next"] {
        assert_eq!(links.check(allowed, false), Ok(()));
    }
    assert!(links.check("http://127.0.0.1:9090/", false).unwrap_err().contains("private address"));
    assert!(["LOCALHOST:80", "127.1", "db.internal/a", "[::1]"].into_iter().all(is_address) && !is_address("a.org"));
    for private in [
        "http://localhost:8080/",
        "http://LOCALHOST./",
        "http://2130706433/",
        "http://0x7f.1/",
        "http://0.0.0.0:8080/",
        "http://[::1]/",
        "http://[::ffff:10.0.0.1]/",
        "http://192.168.1.1/",
        "http://169.254.0.9/",
        "http://100.64.0.1/",
        "http://wiki/",
        "http://db.internal/",
        "http://example.org@10.0.0.1/",
        "file:///etc/hosts",
    ] {
        assert!(!is_public(&parse(private).unwrap()), "{private}");
    }
}

#[test]
fn a_link_is_observed_in_json_and_relative_to_its_page_but_never_in_an_echo() {
    let mut links = Links::new("");
    links.observe(r#"{"text": "https://example.org/a\nmore"}"#, None);
    links
        .observe("[Prices](../prices.html \"All\") [Tin](/Tin_(metal):1)", Some("https://example.org/shop/index.html"));
    links.distrust("example.net/?q=%53ecret", true, false);
    links.observe("Nothing found for https://example.net/?q=Secret", None);
    assert_eq!(links.check("https://example.org/a", false), Ok(()));
    assert_eq!(links.check("https://example.org/prices.html", false), Ok(()));
    assert_eq!(links.check("https://example.org/Tin_(metal):1", false), Ok(()));
    for unseen in ["https://example.net/?q=Secret", "https://example.org/a?x", "https://example.org/x/../a"] {
        assert!(links.check(unseen, false).is_err(), "{unseen}");
    }
}
