//! A web page as a browser shows it.

use std::collections::{HashMap, HashSet};

use scraper::node::Node;
use scraper::{ElementRef, Html, Selector};

use super::marks;
use super::plot::Plot;
use crate::servers::documents::document::Document;

const UNSEEN: &str = "head script style template noscript svg datalist rp";
const BLOCKS: &str = "address article aside blockquote br caption dd details div dl dt fieldset figcaption figure footer \
                      form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section summary table td th tr ul";
/// Browsers flatten what is nested deeper.
const MAX_DEPTH: usize = 512;
const MAX_HIDING_RULES: usize = 500;
const MAX_SPAN: u32 = 1_000;

struct Reader<'a> {
    document: &'a mut Document,
    /// The selectors of the page's own rules that hide something.
    hiding: &'a [Selector],
    line: String,
    is_preformatted: bool,
}

pub(super) fn read(html: &str, document: &mut Document) -> Result<(), String> {
    let page = Html::parse_document(html);
    let mut reader = Reader { document, hiding: &hiding_rules(&page), line: String::new(), is_preformatted: false };
    reader.element(page.root_element(), 0)?;
    reader.end_line();
    Ok(())
}

fn is_among(names: &str, element: ElementRef) -> bool {
    names.split(' ').any(|name| name == element.value().name())
}

fn says(style: &str, declarations: &[&str]) -> bool {
    let style = style.to_ascii_lowercase().replace(char::is_whitespace, "");
    declarations.iter().any(|declaration| style.contains(declaration))
}

fn hides(style: &str) -> bool {
    says(style, &["display:none", "visibility:hidden"])
}

/// Rules for some screens only, or that another rule may lift, hide nothing for sure.
fn hiding_rules(page: &Html) -> Vec<Selector> {
    let sheets = page.root_element().descendent_elements().filter(|it| it.value().name() == "style");
    let css: String =
        sheets.filter(|sheet| sheet.attr("media") != Some("print")).flat_map(|sheet| sheet.text()).collect();
    let (mut hidden, mut shown, mut depth) = (Vec::new(), HashSet::new(), 0_usize);
    for rule in css.split('}') {
        depth += rule.matches('{').count();
        if let Some((selectors, style)) = rule.rsplit_once('{') {
            let selectors = selectors.rsplit(['{', ';', '/']).next().unwrap_or_default().split(',').map(str::trim);
            if !hides(style) && says(style, &["display:", "visibility:"]) {
                shown.extend(selectors.flat_map(names));
            } else if hides(style) && depth == 1 {
                hidden.extend(selectors);
            }
        }
        depth = depth.saturating_sub(1);
    }
    hidden.retain(|selector| !names(selector).any(|name| shown.contains(name)));
    hidden.into_iter().take(MAX_HIDING_RULES).filter_map(|selector| Selector::parse(selector).ok()).collect()
}

/// The names in the last step of a selector.
fn names(selector: &str) -> impl Iterator<Item = &str> {
    selector.rsplit([' ', '>']).next().unwrap_or_default().split(['.', '#', ':']).filter(|name| !name.is_empty())
}

impl Reader<'_> {
    fn is_hidden(&self, element: ElementRef) -> bool {
        is_among(UNSEEN, element)
            || element.attr("hidden").is_some()
            || element.attr("style").is_some_and(hides)
            || self.hiding.iter().any(|selector| selector.matches(&element))
    }

    fn end_line(&mut self) {
        self.document.say(std::mem::take(&mut self.line).trim_start_matches(' '));
    }

    fn words(&mut self, text: &str) {
        for c in text.chars() {
            if self.is_preformatted || !c.is_ascii_whitespace() {
                self.line.push(c);
            } else if !self.line.ends_with(' ') {
                self.line.push(' ');
            }
        }
    }

    fn element(&mut self, element: ElementRef, depth: usize) -> Result<(), String> {
        if self.is_hidden(element) {
            return Ok(());
        }
        if depth > MAX_DEPTH {
            return Err(format!("its elements are nested more than {MAX_DEPTH} deep"));
        }
        let (name, style) = (element.value().name(), element.attr("style").unwrap_or_default());
        let is_block = is_among(BLOCKS, element);
        if is_block {
            self.end_line();
        }
        let mark: Option<fn(&str) -> String> = match name {
            _ if is_among("s del strike", element) || says(style, &["line-through"]) => Some(marks::struck),
            _ if name == "sup" || says(style, &["vertical-align:super"]) => Some(marks::raised),
            "sub" => Some(marks::lowered),
            _ => None,
        };
        match (name, mark) {
            (_, Some(mark)) => {
                let text = self.apart(element, depth)?;
                self.line += &mark(&text);
            }
            ("table", _) if self.table(element, depth)? => {}
            ("input", _) => self.words(&field(element)),
            ("select", _) => {
                let options = || element.descendent_elements().filter(|it| it.value().name() == "option");
                let chosen = options().find(|it| it.attr("selected").is_some()).or_else(|| options().next());
                self.words(&format!(" {} ", chosen.iter().flat_map(|it| it.text()).collect::<String>()));
            }
            ("mfrac" | "msup", _) => {
                let parts = element.child_elements().map(|part| self.apart(part, depth + 1));
                let parts = parts.collect::<Result<Vec<_>, _>>()?;
                self.words(&format!(" ({})", parts.join(if name == "mfrac" { ")/(" } else { ")^(" })));
            }
            _ => self.children(element, depth)?,
        }
        if is_block {
            self.end_line();
        }
        Ok(())
    }

    fn children(&mut self, element: ElementRef, depth: usize) -> Result<(), String> {
        let name = element.value().name();
        let was_preformatted = self.is_preformatted;
        self.is_preformatted |= name == "pre";
        let mut number = element.attr("start").and_then(|start| start.parse().ok()).unwrap_or(1_i64);
        for child in element.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => self.words(text),
                (_, Some(item)) if item.value().name() == "li" && !self.is_hidden(item) && depth < MAX_DEPTH => {
                    self.end_line();
                    number = item.attr("value").and_then(|value| value.parse().ok()).unwrap_or(number);
                    self.line = if name == "ol" { format!("{number}. ") } else { "- ".into() };
                    number = number.saturating_add(1);
                    self.children(item, depth + 1)?;
                    self.end_line();
                }
                (_, Some(child)) => self.element(child, depth + 1)?,
                _ => {}
            }
        }
        self.is_preformatted = was_preformatted;
        Ok(())
    }

    /// What an element holds, on one line.
    fn apart(&self, element: ElementRef, depth: usize) -> Result<String, String> {
        let mut document = Document::default();
        let mut reader = Reader { document: &mut document, line: String::new(), ..*self };
        reader.children(element, depth)?;
        let rest = reader.line;
        if document.text.is_empty() {
            return Ok(rest);
        }
        let mut text = String::new();
        document.text.lines().chain([&*rest]).for_each(|line| marks::join(&mut text, line));
        Ok(text)
    }

    /// Gives `false` for a table that only lays out a page.
    fn table(&mut self, table: ElementRef, depth: usize) -> Result<bool, String> {
        let parts = table.child_elements().filter(|part| !self.is_hidden(*part));
        let rows: Vec<_> =
            parts.flat_map(|part| part.child_elements()).filter(|it| it.value().name() == "tr").collect();
        let is_nested = table.descendent_elements().skip(1).any(|it| it.value().name() == "table");
        if is_nested || rows.iter().all(|row| row.child_elements().nth(1).is_none()) {
            return Ok(false);
        }
        for caption in table.child_elements().filter(|it| it.value().name() == "caption") {
            self.element(caption, depth + 1)?;
        }
        // By column, the last row that a cell from above covers.
        let (mut plot, mut covered) = (Plot::default(), HashMap::new());
        for (row, cells) in (0..).zip(rows.iter().filter(|row| !self.is_hidden(**row))) {
            let mut column = 0;
            for cell in cells.child_elements().filter(|cell| !self.is_hidden(*cell)) {
                while covered.get(&column).is_some_and(|last| *last >= row) {
                    column += 1;
                }
                let span = |name| cell.attr(name).and_then(|it| it.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN);
                let (last_row, next) = (row + span("rowspan") - 1, column + span("colspan"));
                let is_struck =
                    [cell, *cells].iter().any(|it| it.attr("style").is_some_and(|it| says(it, &["line-through"])));
                let text = self.apart(cell, depth + 1)?;
                plot.put((row, column), if is_struck { marks::struck(&text) } else { text }, None)?;
                plot.merge((row, column), last_row);
                covered.extend((column..next).filter(|_| last_row > row).map(|column| (column, last_row)));
                column = next;
            }
        }
        let mut grid = plot.into_grid()?;
        grid.has_header = rows.first().is_some_and(|row| row.child_elements().all(|cell| cell.value().name() == "th"));
        self.document.add_table(grid);
        Ok(true)
    }
}

/// What a form's field shows.
fn field(input: ElementRef) -> String {
    match input.attr("type").unwrap_or_default() {
        "hidden" | "password" | "submit" | "button" => String::new(),
        "checkbox" | "radio" => if input.attr("checked").is_some() { " [x] " } else { " [ ] " }.into(),
        _ => format!(" {} ", input.attr("value").unwrap_or_default()),
    }
}
