//! A body of countless tiny values would take many times its size to read.

/// Several times what 2,000 tools or a model's whole window come to.
const MAX_VALUES: usize = 300_000;

pub(super) fn has_too_many_values(json: &str) -> bool {
    // Each takes at least a byte, so most bodies need no look.
    let (mut rest, mut count) = (if json.len() > MAX_VALUES { json.as_bytes() } else { &[] }, 0);
    while !rest.is_empty() && count <= MAX_VALUES {
        let outside = memchr::memchr(b'"', rest).unwrap_or(rest.len());
        count += rest[..outside].iter().filter(|byte| b",[{".contains(byte)).count();
        rest = after_string(rest.get(outside + 1..).unwrap_or_default());
    }
    count > MAX_VALUES
}

fn after_string(mut inside: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', inside) {
        if inside[at] == b'"' {
            return &inside[at + 1..];
        }
        inside = inside.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_stands_outside_a_text_counts() {
        let many = "{},".repeat(MAX_VALUES);
        assert!(!has_too_many_values(&format!(r#"["\"{many}"]"#)));
        assert!(has_too_many_values(&format!(r#"["\\",{many}0]"#)));
    }
}
