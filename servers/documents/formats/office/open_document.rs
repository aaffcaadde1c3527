//! Rewrites the text of an OpenDocument file as it looks, as `runs` does for Microsoft's formats.

use std::collections::HashMap;

use quick_xml::escape::escape;

use super::super::marks;
use super::super::package::{Package, Piece, walk};
use super::runs::{Height, Look};

const CONTENT: &str = "content.xml";

pub(in super::super) fn reveal(package: &mut Package) -> Result<(), String> {
    let (xml, mut styles) = (package.part(CONTENT)?, HashMap::new());
    read_styles(&package.part("styles.xml")?, &mut styles)?;
    read_styles(&xml, &mut styles)?;
    let (mut edits, mut looks) = (Vec::new(), Vec::<Look>::new());
    // Where the comment began, its words, and whether these are its author or its date.
    let mut comment: Option<(usize, String, bool)> = None;
    walk(&xml, |piece, span| match (piece, &mut comment) {
        (Piece::Close("annotation"), Some((start, words, _))) => {
            edits.push((*start..span.end, escape(marks::comment(words)).into_owned()));
            comment = None;
        }
        (Piece::Open(tag), Some((_, words, is_about))) => {
            *is_about = !["p", "span", "s", "a"].contains(&tag.name);
            if ["p", "s"].contains(&tag.name) {
                words.push(' ');
            }
        }
        (Piece::Text(text), Some((_, words, false))) => words.push_str(text),
        (_, Some(_)) => {}
        (Piece::Open(tag), None) if tag.name == "annotation" => comment = Some((span.start, String::new(), true)),
        (Piece::Open(tag), None) => {
            // A footnote's text does not look like its mark.
            let outer = looks.last().filter(|_| tag.name != "note-body").copied().unwrap_or_default();
            let mut look = outer.with(tag.get("style-name").and_then(|name| styles.get(&name)));
            look.is_hidden |= tag.name == "section" && tag.get("display").is_some_and(|it| it == "none");
            looks.push(look);
        }
        (Piece::Close(_), None) => drop(looks.pop()),
        (Piece::Text(text), None) => edits.extend(looks.last().and_then(|it| it.shown(text)).map(|text| (span, text))),
    })?;
    package.edit(CONTENT, &xml, edits);
    Ok(())
}

fn read_styles(xml: &str, styles: &mut HashMap<String, Look>) -> Result<(), String> {
    let mut name = None;
    walk(xml, |piece, _| match piece {
        Piece::Open(tag) if tag.name == "style" => {
            let parent = Look::default().with(tag.get("parent-style-name").and_then(|name| styles.get(&name)));
            name = tag.get("name");
            styles.extend(name.clone().map(|name| (name, parent)));
        }
        Piece::Close("style") => name = None,
        Piece::Open(tag) => {
            let Some(look) = name.as_ref().and_then(|name| styles.get_mut(name)) else { return };
            look.is_hidden |= tag.get("display").is_some_and(|it| it == "none");
            look.is_hidden |=
                tag.name == "drawing-page-properties" && tag.get("visibility").is_some_and(|it| it == "hidden");
            look.height = match tag.get("text-position") {
                None => look.height,
                Some(way) if way.starts_with('0') => Height::Level,
                Some(way) if way.starts_with("sub") || way.starts_with('-') => Height::Lowered,
                Some(_) => Height::Raised,
            };
        }
        _ => {}
    })
}
