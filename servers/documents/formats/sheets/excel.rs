//! XLSX. `calamine` does not tell what is hidden, so that is read from each sheet's XML.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};

use super::super::office::runs;
use super::super::package::{Package, Piece, each, walk};
use super::super::plot::Plot;
use super::super::{damaged, marks};
use super::formats::NumberFormat;
use super::{MAX_COLUMNS, MAX_ROWS, Sheet, formulas, position};

pub(super) fn read(package: &mut Package) -> Result<Vec<Sheet>, String> {
    runs::reveal(package)?;
    let mut workbook = Xlsx::new(Cursor::new(package.packed()?)).map_err(damaged)?;
    let (index, targets) = (package.part("xl/workbook.xml")?, relations(package, "xl/workbook.xml")?);
    let (mut paths, mut saves_zeros, mut sheets) = (HashMap::new(), false, Vec::new());
    each(&index, "sheet", |tag| paths.extend(tag.get("name").zip(tag.get("id").and_then(|id| targets.get(&id)))))?;
    each(&index, "calcPr", |tag| saves_zeros = tag.is_set("fullCalcOnLoad"))?;
    for about in workbook.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let path = paths.get(&about.name).ok_or_else(|| damaged("a sheet is missing"))?;
        let mut sheet =
            Sheet { is_hidden: about.visible != SheetVisible::Visible, name: about.name, ..Sheet::default() };
        // Cell by cell, since a range would take room for every empty one.
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(damaged)?;
        let styles: Vec<_> = cells.styles().iter().map(style).collect();
        while let Some((cell, id)) = cells.next_cell_with_style_id().map_err(damaged)? {
            let (at, (format, is_struck)) = (cell.get_position(), styles.get(id).cloned().unwrap_or_default());
            if at.0 >= MAX_ROWS || at.1 >= MAX_COLUMNS {
                return Err(damaged("a cell is out of its place"));
            }
            match format.cell(cell.get_value().clone().into()) {
                (text, _) if is_struck => sheet.plot.put(at, marks::struck(&text), None)?,
                (text, value) => sheet.plot.put(at, text, value)?,
            }
        }
        read_layout(&package.part(path)?, &mut sheet.plot, saves_zeros)?;
        for part in relations(package, path)?.values().filter(|part| part.contains("/comments")) {
            sheet.comments.extend(runs::comments(&package.part(part)?)?);
        }
        sheets.push(sheet);
    }
    Ok(sheets)
}

/// Its number format, and whether it is struck out.
fn style(style: &calamine::Style) -> (NumberFormat, bool) {
    let format = style.number_format.as_ref().map(|format| match format.format_id {
        // Their currency is that of whichever machine opens the file.
        Some(id @ (5..=8 | 42 | 44)) if !format.format_code.contains(['[', '"']) => NumberFormat::built_in(id),
        _ => NumberFormat::of(&format.format_code),
    });
    (format.unwrap_or_default(), style.font.as_ref().is_some_and(|font| font.strikethrough))
}

/// By id, the path of each part that `part` refers to.
fn relations(package: &mut Package, part: &str) -> Result<HashMap<String, String>, String> {
    let ((folder, name), mut paths) = (part.rsplit_once('/').unwrap_or_default(), HashMap::new());
    let path = |target: String| match (target.strip_prefix('/'), target.strip_prefix("../")) {
        (Some(whole), _) => whole.to_owned(),
        (_, Some(above)) => format!("{}/{above}", folder.rsplit_once('/').unwrap_or_default().0),
        _ => format!("{folder}/{target}"),
    };
    let xml = package.part(&format!("{folder}/_rels/{name}.rels"))?;
    each(&xml, "Relationship", |tag| paths.extend(tag.get("Id").zip(tag.get("Target").map(path))))?;
    Ok(paths)
}

fn read_layout(xml: &str, plot: &mut Plot, saves_zeros: bool) -> Result<(), String> {
    let (mut all, mut unsaved, mut row, mut column) = (Vec::<(_, String)>::new(), Vec::new(), 0_u32, 0_u32);
    let (mut is_formula, mut gives_text) = (false, false);
    walk(xml, |piece, _| match piece {
        Piece::Open(tag) => match tag.name {
            "row" => {
                (row, column) = (tag.number("r").unwrap_or(row.saturating_add(1)).max(1), 0);
                if tag.is_set("hidden") {
                    plot.hidden_rows.push(row - 1..=row - 1);
                }
            }
            "col" if tag.is_set("hidden") => {
                let [first, last] = ["min", "max"].map(|end| tag.number(end).unwrap_or(1).saturating_sub(1));
                plot.hidden_columns.push(first..=last);
            }
            "c" => {
                column = tag.get("r").and_then(|name| position(&name)).map_or(column, |at| at.1) + 1;
                gives_text = tag.get("t").is_some_and(|kind| kind == "str");
            }
            "f" if column > 0 && row > 0 && row <= MAX_ROWS => {
                is_formula = true;
                all.push(((row - 1, column - 1), String::new()));
                // An empty text is a result.
                unsaved.extend((!gives_text).then_some((row - 1, column - 1)));
            }
            "mergeCell" => {
                let area = tag.get("ref").unwrap_or_default();
                if let Some((Some(first), Some(last))) = area.split_once(':').map(|it| (position(it.0), position(it.1)))
                {
                    plot.merge(first, last.0);
                }
            }
            _ => {}
        },
        Piece::Text(text) => {
            if is_formula && let Some(last) = all.last_mut() {
                last.1 += text;
            }
        }
        Piece::Close(name) => {
            is_formula = false;
            // Past the cells, a formula is that of a rule.
            row = if name == "sheetData" { 0 } else { row };
        }
    })?;
    formulas::note(plot, &all, saves_zeros)?;
    unsaved.into_iter().try_for_each(|at| formulas::note_unsaved(plot, at))
}
