//! The comments on a page, and the values of form fields that the page does not draw by itself.

use hayro_interpret::RectExt;
use hayro_interpret::hayro_syntax::object::{Array, Dict, Name, Rect, String as Text};
use hayro_interpret::hayro_syntax::page::Page as Source;
use hayro_interpret::kurbo::{Affine, Point};

use super::super::marks;
use super::page::{Letter, Page};

/// The flags of an annotation that is not shown.
const UNSEEN: u32 = 2 | 32;
const MAX_PARENTS: usize = 16;
/// The size at which a field's value is taken to be written, in points.
const SIZE: f64 = 10.0;

pub(super) fn read(source: &Source, placing: Affine, page: &mut Page) {
    let all = source.raw().get::<Array>(b"Annots");
    for note in
        all.iter().flat_map(Array::filter_iter::<Dict>).filter(|it| it.get::<u32>(b"F").unwrap_or(0) & UNSEEN == 0)
    {
        let area = placing.transform_rect_bbox(note.get::<Rect>(b"Rect").map(|it| it.to_kurbo()).unwrap_or_default());
        let is_inside = |letter: &Letter| area.contains(Point::new(letter.left + 0.5, letter.baseline - 0.5));
        match note.get::<Name>(b"Subtype").as_ref().map(Name::as_str) {
            Some("Widget") => {
                let family = || std::iter::successors(Some(note.clone()), |it| it.get(b"Parent")).take(MAX_PARENTS);
                let kind = family().find_map(|field| field.get::<Name>(b"FT"));
                let value = if kind.is_some_and(|kind| kind.as_str() == "Btn") {
                    // A tick is drawn as a shape, or as a letter of a font of symbols.
                    let Some(state) = note.get::<Name>(b"AS") else { continue };
                    page.letters.retain(|letter| !is_inside(letter));
                    if state.as_str() == "Off" { "[ ]" } else { "[x]" }.to_owned()
                } else if page.letters.iter().any(|it| is_inside(it) && it.text.contains(char::is_alphanumeric)) {
                    continue;
                } else {
                    family().find_map(|field| field.get::<Text>(b"V")).map(text).unwrap_or_default()
                };
                let (at, width) = (Point::new(area.x0, area.center().y + SIZE / 3.0), value.len() as f64 * SIZE / 2.0);
                if !value.is_empty() {
                    page.letters.push(Letter::upright(value, at, width.min(area.width()), SIZE));
                }
            }
            Some("Link" | "Popup") => {}
            Some("FreeText") if note.contains_key(b"AP") => {}
            _ => page
                .comments
                .extend(note.get(b"Contents").map(text).filter(|it| !it.is_empty()).map(|it| marks::comment(&it))),
        }
    }
}

/// Without a byte-order mark a string has PDF's own encoding, whose letters and digits are those of this one.
fn text(string: Text) -> String {
    encoding_rs::WINDOWS_1252.decode(string.as_bytes()).0.split_whitespace().collect::<Vec<_>>().join(" ")
}
