use serde_json::json;

use super::*;
use crate::catalog::Catalog;

/// Spellings that writing JSON anew would change.
const ODD: [&str; 5] =
    ["1.10", "1e2", "0.12345678901234567890123", r#""é\u00e9\/ \"tools\":[1]""#, r#"{ "tools" : [ {"name":"t0"} ] }"#];

struct Written(fastrand::Rng);

impl Written {
    fn gap(&mut self) -> &'static str {
        ["", " ", "\n\t "][self.0.usize(..3)]
    }

    fn odd(&mut self) -> &'static str {
        ODD[self.0.usize(..ODD.len())]
    }

    fn list(&mut self, items: &[String]) -> String {
        let items: Vec<_> = items.iter().map(|item| format!("{}{item}{}", self.gap(), self.gap())).collect();
        format!("[{}]", items.join(","))
    }

    fn tool(&mut self, number: usize, protocol: usize, marker: &str) -> String {
        let fields = format!(r#""name":{}"t{number}",{}"x":{}"#, self.gap(), self.gap(), self.odd());
        match protocol {
            0 => format!(r#"{{"type":"function","function":{{{fields}}}{marker}{}}}"#, self.gap()),
            _ => format!("{{{fields}{marker}{}}}", self.gap()),
        }
    }
}

#[test]
fn nothing_but_the_tool_list_and_its_marker_ever_changes() {
    const MARKER: &str = r#","cache_control":{"ttl": "1h"}"#;
    const NO_MARKER: &str = r#","cache_control":null"#;
    let (pack, cache, mut written) =
        (Catalog::load(None).unwrap().router, ListsCache::default(), Written(fastrand::Rng::with_seed(6)));
    for _ in 0..2_000 {
        let (protocol, count) = (written.0.usize(..4), written.0.usize(1..8));
        let (marked, unmarked) = (written.0.usize(..2 * count), ["", NO_MARKER][written.0.usize(..2)]);
        let tools: Vec<_> =
            (0..count).map(|n| written.tool(n, protocol, if n == marked { MARKER } else { unmarked })).collect();
        let mut kept: Vec<_> = tools.iter().map(|_| written.0.bool()).collect();
        kept[written.0.usize(..count)] = true;
        let (open, close) = [
            (r#""messages":[{"role":"user","content":"hi"}], "tools":"#, ""),
            (r#""tools" : "#, r#","messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}]"#),
            (r#""input":[{"type":"additional_tools","tools":"#, r#"},{"role":"user","content":"hi"}]"#),
            (r#""contents":[{"parts":[{"text":"hi"}]}],"tools":[{"googleSearch":{}},{"functionDeclarations": "#, " }]"),
        ][protocol];
        let before = format!("{}{{\"a\":{},{open}", written.gap(), written.odd());
        let after = format!("{close},\"z\":{}}}{}", written.odd(), written.gap());
        let body = format!("{before}{}{after}", written.list(&tools));

        let mut expected: Vec<_> =
            tools.iter().zip(&kept).filter(|(_, kept)| **kept).map(|(tool, _)| tool.clone()).collect();
        if let (Some(false), Some(last)) = (kept.get(marked), expected.last_mut()) {
            match unmarked {
                "" => last.insert_str(last.len() - 1, MARKER),
                _ => *last = last.replace(NO_MARKER, MARKER),
            }
        }
        kept.splice(..0, (protocol == 3).then_some(true));
        let reading = read(&body, None, &pack, &cache).unwrap();
        assert_eq!(
            reading.lists.trimmed(&body, &reading.offsets, &kept, false),
            format!("{before}[{}]{after}", expected.join(","))
        );
    }
}

#[test]
fn each_protocol_gives_its_tokens_and_calls_however_its_reply_is_cut() {
    let events =
        |all: &[Value]| all.iter().map(|event| format!("event: e\r\ndata: {event}\r\n\r\n")).collect::<String>();
    let chat =
        json!({ "choices": [{ "delta": { "tool_calls": [{ "function": { "name": "deploy" } }] } }], "usage": null });
    let chat_usage = json!({ "usage": { "prompt_tokens": 100, "prompt_tokens_details": { "cached_tokens": 70 }, "completion_tokens": 9 } });
    let response = json!({
        "output": [{ "type": "function_call", "name": "deploy" }], "tools": [{ "type": "function", "name": "other" }],
        "usage": { "input_tokens": 100, "input_tokens_details": { "cached_tokens": 70 }, "output_tokens": 9 },
    });
    let anthropic = [
        json!({ "message": { "usage": { "input_tokens": 30, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 5, "output_tokens": 1 } } }),
        json!({ "content_block": { "type": "tool_use", "name": "deploy" } }),
        json!({ "usage": { "output_tokens": 9 } }),
    ];
    let gemini = json!({
        "candidates": [{ "content": { "parts": [{ "functionCall": { "name": "deploy" } }] } }],
        "usageMetadata": { "promptTokenCount": 100, "cachedContentTokenCount": 70, "candidatesTokenCount": 4, "thoughtsTokenCount": 5 },
    });
    for (kind, reply, cache_write) in [
        ("text/event-stream", events(&[chat, chat_usage]) + "data: [DONE]\n\n", 0),
        ("text/event-stream", events(&[json!({ "response": response })]), 0),
        ("application/json", format!("{response:#}"), 0),
        ("text/event-stream", events(&anthropic), 5),
        ("application/json", json!([gemini]).to_string(), 0),
    ] {
        for size in [1, 7, 10_000] {
            let mut meter = Meter::new(kind, "");
            reply.as_bytes().chunks(size).for_each(|chunk| meter.push(chunk));
            meter.finish();
            assert_eq!(meter.seen.usage, Some(Usage { input: 30, cache_read: 70, cache_write, output: 9 }), "{reply}");
            assert_eq!(Vec::from_iter(meter.seen.called), ["deploy"]);
        }
    }
}
