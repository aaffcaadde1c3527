//! Keeps keys and passwords out of text that goes to a model or a trace.

use std::sync::{LazyLock, Mutex};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};

use super::lock::locked;

/// Stands where a known secret was.
pub(crate) const HIDDEN: &str = "[hidden]";
/// Stands where a likely one was.
const SUSPECT: &str = "[secret]";
/// A shorter value is no key, and hiding it would garble other text.
const MIN_BYTES: usize = 8;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// A word of a secret's name ends in one of these.
const NAME_ENDINGS: &str =
    "key token secret pass password passwd passphrase pwd credential credentials auth authorization cookie signature";

/// Values that are known to be secret, in each spelling in which they may come back.
#[derive(Debug, Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

/// The tokens of logins. They change while a server runs, so no copy of them would stay current.
static TOKENS: Mutex<Secrets> = Mutex::new(Secrets(Vec::new()));

/// Has every set of secrets in this process hide `token` too.
pub(crate) fn hide_everywhere(token: &str) {
    locked(&TOKENS).add(token);
}

fn with_escapes(text: &str, escaped: &str, in_capitals: bool) -> String {
    let code =
        |c: char| if in_capitals { format!("\\u{:04X}", u32::from(c)) } else { format!("\\u{:04x}", u32::from(c)) };
    text.chars().map(|c| if escaped.contains(c) { code(c) } else { c.into() }).collect()
}

impl Secrets {
    pub(crate) fn add(&mut self, value: &str) {
        let value = value.trim().trim_start_matches("Bearer ").trim_start_matches("Basic ");
        if value.len() < MIN_BYTES || std::path::Path::new(value).exists() {
            return;
        }
        let in_json = serde_json::json!(value).to_string();
        let in_url = utf8_percent_encode(value, ESCAPED).to_string();
        let in_json = &in_json[1..in_json.len() - 1];
        // The usual JSON writers of PHP, Go, Java and .NET each escape some more.
        let [php, go] = [in_json.replace('/', "\\/"), with_escapes(in_json, "<>&", false)];
        let [java, dotnet] = [with_escapes(in_json, "<>&='", false), with_escapes(in_json, "<>&+'`", true)];
        for spelling in [value, in_json, &in_url, &php, &go, &java, &dotnet] {
            if !self.0.iter().any(|known| known == spelling) {
                self.0.push(spelling.to_owned());
            }
        }
        // One may hold another, and must then go first.
        self.0.sort_by_key(|known| std::cmp::Reverse(known.len()));
    }

    /// Adds a setting's value if its name or its look says that it is secret, and the secrets in it if it is a URL.
    pub(crate) fn add_setting(&mut self, name: &str, value: &str) {
        let is_secret = |word: &str| NAME_ENDINGS.split(' ').any(|ending| word.to_lowercase().ends_with(ending));
        match url::Url::parse(value).ok().filter(url::Url::has_host) {
            Some(url) => {
                self.add(url.password().unwrap_or_default());
                for (name, value) in url.query_pairs() {
                    self.add_setting(&name, &value);
                }
                for step in url.path_segments().into_iter().flatten().chain([url.username()]) {
                    self.add_setting("", step);
                }
            }
            None if name.split(|c: char| !c.is_alphabetic()).any(is_secret) => self.add(value),
            None if !value.contains([' ', '/']) && looks_random(value) => self.add(value),
            None => {}
        }
    }

    /// The same for a command's arguments, where a flag names the value after it.
    pub(crate) fn add_arguments(&mut self, words: &[String]) {
        let mut flag = "";
        for word in words {
            let named = word.split_once(['=', ':']).filter(|(_, value)| !value.starts_with("//"));
            match named {
                Some((name, value)) => self.add_setting(name, value.trim()),
                None if !word.starts_with('-') => self.add_setting(flag, word),
                None => {}
            }
            flag = if word.starts_with('-') && named.is_none() { word } else { "" };
        }
    }

    pub(crate) fn join(&mut self, more: &Self) {
        self.0.extend(more.0.iter().cloned());
        self.0.sort_by_key(|known| std::cmp::Reverse(known.len()));
    }

    /// It gives whether `text` held any.
    pub(crate) fn hide(&self, text: &mut String) -> bool {
        let mut has_any = false;
        for secret in self.0.iter().chain(&locked(&TOKENS).0) {
            if text.contains(secret) {
                (*text, has_any) = (text.replace(secret, HIDDEN), true);
            }
        }
        has_any
    }
}

/// Each kind's first group, if it has one, is a label that stays.
static LIKELY: LazyLock<Result<Vec<Regex>, regex::Error>> = LazyLock::new(|| {
    let label =
        r"(?i:key|token|secret|pass(?:word|wd|phrase|wort)?|pwd|\bpw|\bpin|credentials?|auth)(?:[_.-]\w+|[A-Z]\w*)*";
    let value = r#"(?:"[^"\n]*"|'[^'\n]*'|\S+)"#;
    let kinds = [
        r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END|$))".to_owned(),
        r"\b(?:(?:sk|pk|rk|xai|gh[pousr]|github_pat|glpat|hf|npm|xox[a-z])[-_][\w-]{12,}|(?:AKIA|ASIA|AIza|eyJ)[\w.-]{16,})"
            .to_owned(),
        r"(://[^\s/@:]*:)[^\s/]+@".to_owned(),
        r#"((?i:cookie|authorization)["']?[ \t]*[:=][ \t]*)[^\n]+"#.to_owned(),
        r"(\b(?:Bearer|Basic)\s+)\S{12,}".to_owned(),
        format!(r#"({label}["'\]]*[ \t]*(?:=>|:=|[=:])[ \t]*){value}"#),
        format!(r"(<[\w:-]*{label}[^<>]*>)[^<]+"),
        format!(r"(--[\w-]*{label}[ \t]+){value}"),
        format!(r"((?i:pass(?:word|phrase|wort)|\bpin|token|secret|api key)(?: for \S+)? (?i:is|was|ist|to):? ){value}"),
        r"((?:\s-u|--user)[ =]?[^\s:]+:)\S+".to_owned(),
        r"((?:mysql|mariadb|sshpass|login)[^\n]*? -p ?)\S+".to_owned(),
    ];
    // A key may follow a Chinese word with no space between.
    let in_ascii = |kind: &str| kind.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[[:word:]]");
    kinds.iter().map(|kind| Regex::new(&in_ascii(kind))).collect()
});

/// `text` without what is labelled as a secret, or looks like one.
pub(crate) fn without_likely(text: &str) -> String {
    let Ok(kinds) = &*LIKELY else { return String::new() };
    let mut text = text.to_owned();
    for kind in kinds {
        let hide = |found: &Captures<'_>| format!("{}{SUSPECT}", found.get(1).map_or("", |label| label.as_str()));
        text = kind.replace_all(&text, hide).into_owned();
    }
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && !"+_-".contains(c);
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        shown.extend([if looks_random(word) { SUSPECT } else { word }, &piece[word.len()..]]);
    }
    shown
}

/// Names change between letters and digits a few times at most, and between cases only word by word.
fn looks_random(word: &str) -> bool {
    let count =
        |changes: fn(u8, u8) -> bool| word.as_bytes().windows(2).filter(|pair| changes(pair[0], pair[1])).count();
    let of_kind = count(|a, b| {
        a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() && a.is_ascii_digit() != b.is_ascii_digit()
    });
    let of_case = count(|a, b| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    (word.len() >= 10 && of_kind >= 5)
        || (word.len() >= 12 && of_kind >= 2 && 3 * (of_kind + of_case) >= word.len())
        || (word.len() >= 20 && 9 * of_case >= 2 * word.len() && of_case >= 6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_labelled_value_is_hidden_even_if_it_is_a_plain_word() {
        let forms = "API_KEY=%|DB_PASS=%|MYSQL_PWD=%|passphrase: %|SECRET_KEY_BASE=%|my password is %|curl -u admin:%|\
                     psql --password %|'password' => '%'|<password>%</password>|Cookie: session=%|postgres://me:%@db|\
                     \"clientSecret\": \"my %\"|mysql -u root -p%|env['TOKEN'] = %|set the password to %";
        for form in forms.split('|') {
            let shown = without_likely(&format!("Use\n{}\nto deploy", form.replace('%', "tulip")));
            assert!(
                !shown.contains("tulip") && shown.starts_with("Use\n") && shown.ends_with("\nto deploy"),
                "{shown}"
            );
        }
    }

    #[test]
    fn a_key_is_hidden_however_a_server_spells_it_in_json() {
        let mut secrets = Secrets::default();
        secrets.add("made/up+key=");
        for spelling in [r"made\/up+key=", r"made/up+key\u003d", r"made/up\u002Bkey="] {
            assert!(secrets.hide(&mut spelling.to_owned()), "{spelling}");
        }
    }

    #[test]
    fn a_random_value_is_hidden_and_ordinary_words_are_not() {
        for secret in ["sk-made-up-words-only", "Zq03x7Lm94Tr", "9f86d081884c7d659a2feaa0c55ad015"] {
            assert_eq!(without_likely(&format!("Try {secret}.")), "Try [secret].");
        }
        let plain = "Rotate the key in task-runner_configuration.md, see https://example.com/a. Author: Bo. \
                     The keyboard: fix getUserAccountById and sha256sum on x86_64-linux, passing 2031-05-09.";
        assert_eq!(without_likely(plain), plain);
    }

    #[test]
    fn only_the_secret_settings_are_known_and_in_each_spelling() {
        let mut secrets = Secrets::default();
        for (name, value) in [
            ("REGION", "eu-central-1"),
            ("SHOP_TOKEN", "plain \"words\""),
            ("DB", "postgres://me:longpassword@db/shop"),
        ] {
            secrets.add_setting(name, value);
        }
        let mut text = r#"eu-central-1 plain "words" plain \"words\" plain%20%22words%22 longpassword shop"#.to_owned();
        assert!(secrets.hide(&mut text));
        assert_eq!(text, "eu-central-1 [hidden] [hidden] [hidden] [hidden] shop");
    }
}
