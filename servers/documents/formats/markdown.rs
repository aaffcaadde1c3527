//! The tables of a Markdown text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::marks;
use crate::servers::documents::grid::{Grid, Head};

pub(super) fn tables(text: &str) -> Vec<Grid> {
    let (mut grids, mut cell, mut struck_from) = (Vec::<Grid>::new(), String::new(), 0);
    if !text.contains('|') {
        return grids;
    }
    let (mut number, mut follows_gap, mut is_inside) = (0, false, false);
    for (event, span) in
        Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        if let Event::Start(Tag::Table(_)) = event {
            let grid = grids.push_mut(Grid::default());
            (grid.span, number, follows_gap, is_inside) = (span, 0, false, true);
        }
        let Some(grid) = grids.last_mut().filter(|_| is_inside) else { continue };
        match event {
            Event::Text(words) | Event::Code(words) => cell += &words,
            Event::InlineHtml(tag) if tag.starts_with("<br") => cell += "; ",
            Event::InlineHtml(tag) if tag.starts_with("<sup") => cell += "^(",
            Event::InlineHtml(tag) if tag.starts_with("</sup") => cell += ")",
            Event::Start(Tag::Strikethrough) => struck_from = cell.len(),
            Event::End(TagEnd::Strikethrough) => {
                let old = cell.split_off(cell.floor_char_boundary(struck_from));
                cell += &marks::struck(&old);
            }
            Event::End(TagEnd::TableCell) => grid.push(&std::mem::take(&mut cell), None),
            Event::End(end @ (TagEnd::TableHead | TagEnd::TableRow)) => {
                number += 1;
                follows_gap = !grid.end_row(Head::new(number, follows_gap));
                grid.has_header |= end == TagEnd::TableHead && !follows_gap;
            }
            Event::End(TagEnd::Table) => is_inside = false,
            _ => {}
        }
    }
    grids
}
