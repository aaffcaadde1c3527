//! Rewrites the runs of text in Word, PowerPoint and Excel files as they look: hidden ones go, raised ones are marked,
//! and comments stand where they belong.

use std::collections::HashMap;

use indexmap::IndexSet;
use quick_xml::escape::escape;

use super::super::marks;
use super::super::package::{Edit, Package, Piece, Tag, walk};

/// A part without any of these needs no change.
const SIGNS: [&str; 8] = ["vanish", "vertAlign", "Style", "baseline=", "show=", "strike", "commentRef", ":position"];
/// Half-points by which text must be lifted to count as raised.
const LIFT: u32 = 6;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Height {
    #[default]
    Level,
    Raised,
    Lowered,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Look {
    pub(super) is_hidden: bool,
    pub(super) is_struck: bool,
    pub(super) height: Height,
}

impl Look {
    /// The XML that takes the place of `text`, if it looks other than plain.
    pub(super) fn shown(self, text: &str) -> Option<String> {
        let text = match self.height {
            _ if self == Self::default() => return None,
            _ if self.is_hidden => return Some(String::new()),
            Height::Level => text.to_owned(),
            Height::Raised => marks::raised(text),
            Height::Lowered => marks::lowered(text),
        };
        Some(escape(if self.is_struck { marks::struck(&text) } else { text }).into_owned())
    }

    /// This look with that of a style on top.
    pub(super) fn with(self, style: Option<&Self>) -> Self {
        let style = style.copied().unwrap_or_default();
        let height = if style.height == Height::Level { self.height } else { style.height };
        Self { is_hidden: self.is_hidden || style.is_hidden, height, ..self }
    }

    fn apply(&mut self, tag: Tag) {
        let is_on = || tag.get("val").is_none_or(|value| !["0", "false", "off"].contains(&&*value));
        match tag.name {
            "vanish" => self.is_hidden = is_on(),
            "strike" => self.is_struck = is_on(),
            "position" if tag.number("val").is_some_and(|lift| lift >= LIFT) => self.height = Height::Raised,
            "vertAlign" | "rPr" => {
                self.height = match tag.get("val").or_else(|| tag.get("baseline")).as_deref() {
                    None => self.height,
                    Some("baseline" | "0" | "0%") => Height::Level,
                    Some(way) if way == "subscript" || way.starts_with('-') => Height::Lowered,
                    Some(_) => Height::Raised,
                }
            }
            _ => {}
        }
    }
}

pub(in super::super) fn reveal(package: &mut Package) -> Result<(), String> {
    let (styles, comments) =
        (styles(&package.part("word/styles.xml")?)?, comments(&package.part("word/comments.xml")?)?);
    for name in package.names() {
        let stem = name.trim_end_matches(".xml").trim_end_matches(char::is_numeric);
        let is_cells = ["xl/sharedStrings", "xl/worksheets/sheet"].contains(&stem);
        let is_text =
            ["word/document", "word/footnotes", "word/endnotes", "word/header", "word/footer", "ppt/slides/slide"];
        if is_cells || is_text.contains(&stem) {
            let xml = package.part(&name)?;
            if SIGNS.iter().any(|sign| xml.contains(sign)) {
                package.edit(&name, &xml, edits(&xml, &styles, &comments, is_cells)?);
            }
        }
    }
    Ok(())
}

/// A program that writes Word's XML by hand may give the prefix any address.
pub(super) fn mend_namespace(package: &mut Package) -> Result<(), String> {
    let (name, key) = ("word/document.xml", "xmlns:w=\"");
    let xml = package.part(name)?;
    let address = xml.find(key).map(|at| at + key.len()).and_then(|start| Some(start..start + xml[start..].find('"')?));
    if let Some(span) = address.filter(|_| !xml.contains("/wordprocessingml/")) {
        package.edit(name, &xml, vec![(span, "http://schemas.openxmlformats.org/wordprocessingml/2006/main".into())]);
    }
    Ok(())
}

/// Outside `is_cells`, the reader itself knows what is struck out.
fn edits(
    xml: &str,
    styles: &HashMap<String, Look>,
    comments: &HashMap<String, String>,
    is_cells: bool,
) -> Result<Vec<Edit>, String> {
    let (mut edits, mut slide, mut paragraph) = (Vec::new(), Look::default(), Look::default());
    // A text box holds runs inside a run.
    let (mut runs, mut is_text, mut is_history) = (Vec::<Look>::new(), false, false);
    let style = |tag: Tag| styles.get(&tag.get("val")?);
    walk(xml, |piece, span| match piece {
        Piece::Open(tag) if !is_history => match (tag.name, runs.last_mut()) {
            ("sld", _) => slide.is_hidden = tag.get("show").is_some() && !tag.is_set("show"),
            ("p", _) => paragraph = slide,
            ("pStyle", _) => paragraph = slide.with(style(tag)),
            ("r", _) => runs.push(paragraph),
            ("t", _) => is_text = true,
            ("rPrChange" | "pPrChange", _) => is_history = true,
            ("commentReference", _) => {
                let words = tag.get("id").and_then(|id| comments.get(&id)).map(|words| marks::comment(words));
                let prefix =
                    xml[span.clone()].split_once("commentReference").unwrap_or_default().0.trim_start_matches('<');
                let text = |words| format!("<{prefix}t xml:space=\"preserve\">{}</{prefix}t>", escape(words));
                edits.extend(words.map(|words| (span.start..span.start, text(words))));
            }
            ("rStyle", Some(run)) => *run = run.with(style(tag)),
            (_, Some(run)) => run.apply(tag),
            _ => {}
        },
        Piece::Close("r") => drop(runs.pop()),
        Piece::Close("t") => is_text = false,
        Piece::Close("rPrChange" | "pPrChange") => is_history = false,
        Piece::Text(text) if is_text => {
            let look = runs.last().map(|run| Look { is_struck: run.is_struck && is_cells, ..*run });
            edits.extend(look.and_then(|look| look.shown(text)).map(|text| (span, text)));
        }
        _ => {}
    })?;
    Ok(edits)
}

fn styles(xml: &str) -> Result<HashMap<String, Look>, String> {
    let (mut styles, mut id) = (HashMap::<String, Look>::new(), String::new());
    walk(xml, |piece, _| match piece {
        Piece::Open(tag) if tag.name == "style" => id = tag.get("styleId").unwrap_or_default(),
        Piece::Open(tag) if tag.name == "basedOn" => {
            let base = Look::default().with(tag.get("val").and_then(|base| styles.get(&base)));
            styles.insert(id.clone(), base);
        }
        Piece::Open(tag) if ["vanish", "vertAlign"].contains(&tag.name) => {
            styles.entry(id.clone()).or_default().apply(tag)
        }
        _ => {}
    })?;
    Ok(styles)
}

/// The text of each comment, by its id in a text or its cell in a sheet.
pub(in super::super) fn comments(xml: &str) -> Result<HashMap<String, String>, String> {
    let (mut comments, mut id, mut is_text) = (HashMap::<String, String>::new(), String::new(), false);
    walk(xml, |piece, _| match piece {
        Piece::Open(tag) if tag.name == "comment" => id = tag.get("ref").or_else(|| tag.get("id")).unwrap_or_default(),
        Piece::Open(tag) => is_text = tag.name == "t",
        Piece::Text(text) if is_text => comments.entry(id.clone()).or_default().push_str(text),
        Piece::Close("p") => comments.entry(id.clone()).or_default().push(' '),
        _ => is_text = false,
    })?;
    Ok(comments)
}

/// Their lines, each once.
pub(super) fn headers_and_footers(package: &mut Package) -> Result<String, String> {
    let (mut text, mut is_text) = (String::new(), false);
    for name in package.names().iter().filter(|name| name.starts_with("word/header") || name.starts_with("word/footer"))
    {
        walk(&package.part(name)?, |piece, _| match piece {
            Piece::Open(tag) if ["tab", "br", "ptab"].contains(&tag.name) => text.push('\t'),
            Piece::Open(tag) => is_text = tag.name == "t",
            Piece::Text(words) if is_text => text.push_str(words),
            Piece::Close("p") => text.push('\n'),
            _ => is_text = false,
        })?;
    }
    Ok(Vec::from_iter(text.lines().map(str::trim).collect::<IndexSet<_>>()).join("\n"))
}
