//! An e-mail, with each attachment as a part of its own.

use mail_parser::{Address, Message, MessageParser, MimeHeaders, PartType};

use super::{Format, damaged, html};
use crate::servers::documents::document::Document;
use crate::servers::notes::Place;

/// How deep messages may be forwarded inside each other.
const MAX_DEPTH: usize = 8;

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    nested(bytes, 0)
}

fn nested(bytes: &[u8], depth: usize) -> Result<Document, String> {
    message(&MessageParser::default().parse(bytes).ok_or_else(|| damaged("it is no e-mail"))?, depth)
}

fn message(mail: &Message, depth: usize) -> Result<Document, String> {
    if depth > MAX_DEPTH {
        return Err(format!("it is forwarded more than {MAX_DEPTH} times over"));
    }
    let mut document = Document::default();
    let date =
        mail.date().map(|it| format!("{}-{:02}-{:02} {:02}:{:02}", it.year, it.month, it.day, it.hour, it.minute));
    let people = [("From", mail.from()), ("To", mail.to()), ("Cc", mail.cc())].map(|(name, it)| (name, it.map(people)));
    for (name, value) in people.into_iter().chain([("Date", date), ("Subject", mail.subject().map(str::to_owned))]) {
        if let Some(value) = value {
            document.say(&format!("{name}: {value}"));
        }
    }
    // The page keeps the tables that its plain twin has lost.
    for part in mail.html_bodies() {
        match &part.body {
            PartType::Html(page) => html::read(page, &mut document)?,
            PartType::Text(text) => document.say(text),
            _ => {}
        }
    }
    let mut attached = Vec::new();
    for (number, part) in (1..).zip(mail.attachments()) {
        let mut name = part.attachment_name().map_or(format!("attachment {number}"), |name| name.replace('\n', " "));
        let read = match (part.message(), Format::of(&name)) {
            (Some(inner), _) => message(inner, depth + 1),
            (_, Some(Format::Mail)) => nested(part.contents(), depth + 1),
            (_, Some(format)) => format.parse(part.contents()),
            // A logo in a signature.
            _ if part.content_id().is_some() => continue,
            _ => Err("its format is not read".into()),
        };
        if attached.iter().any(|(taken, _)| *taken == name) {
            name = format!("{name} ({number})");
        }
        document.say(&format!("Attached: {name}"));
        attached.push((name, read));
    }
    document.close(Place::Paragraph(1), None);
    for (name, read) in attached {
        match read {
            Ok(part) => document.attach(&name, part),
            Err(cause) => document.gaps.push(format!("the attachment {name}: {cause}")),
        }
    }
    Ok(document)
}

fn people(addresses: &Address) -> String {
    let each = addresses.iter().map(|it| match (it.name(), it.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    });
    each.collect::<Vec<_>>().join(", ")
}
