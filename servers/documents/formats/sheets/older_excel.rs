//! XLS. `calamine` tells neither number formats nor what is hidden, so those few records are read here ([MS-XLS] 2.3).

use std::collections::HashMap;
use std::io::{Cursor, Read};

use calamine::{Reader, SheetType, SheetVisible, Xls, XlsError};

use super::super::plot::{Plot, Position};
use super::super::{damaged, encrypted};
use super::formats::NumberFormat;
use super::{Sheet, formulas};

const END: u32 = 0x0a;
const BEGINNING: u32 = 0x0809;
const SHEET: u32 = 0x85;
const FORMAT: u32 = 0x041e;
const STYLE: u32 = 0xe0;
const ROW: u32 = 0x0208;
const COLUMNS: u32 = 0x7d;
/// A formula, a short number and a long one.
const CELLS: [u32; 3] = [0x06, 0x027e, 0x0203];
const RUN_OF_CELLS: u32 = 0xbd;

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sheet>, String> {
    let (mut file, mut stream) = (cfb::CompoundFile::open(Cursor::new(bytes)).map_err(|_| encrypted())?, Vec::new());
    if file.exists("EncryptedPackage") {
        return Err(encrypted());
    }
    let mut workbook = Xls::new(Cursor::new(bytes))
        .map_err(|error| if matches!(error, XlsError::Password) { encrypted() } else { damaged(error) })?;
    let too_old = |_| "it was saved by Excel 95 or earlier; save it as XLSX";
    file.open_stream("Workbook").map_err(too_old)?.read_to_end(&mut stream).map_err(damaged)?;
    let (mut codes, mut styles, mut starts) = (HashMap::new(), Vec::new(), Vec::new());
    for (kind, data) in records(&stream) {
        match kind {
            SHEET => starts.push((word(data, 0) | word(data, 2) << 16) as usize),
            FORMAT => drop(codes.insert(word(data, 0), NumberFormat::of(&text(data.get(4..).unwrap_or_default())))),
            STYLE => {
                styles.push(codes.get(&word(data, 2)).cloned().unwrap_or_else(|| NumberFormat::built_in(word(data, 2))))
            }
            _ => {}
        }
    }
    let mut sheets = Vec::new();
    for (about, start) in workbook.sheets_metadata().to_vec().into_iter().zip(starts) {
        if about.typ != SheetType::WorkSheet {
            continue;
        }
        let (name, mut plot) = (about.name, Plot::default());
        let style_at = read_layout(stream.get(start..).unwrap_or_default(), &mut plot);
        let values = workbook.worksheet_range(&name).map_err(damaged)?;
        for (at, data) in placed(&values) {
            let format = style_at.get(&at).and_then(|style| styles.get(*style as usize));
            let (text, value) = format.cloned().unwrap_or_default().cell(data);
            plot.put(at, text, value)?;
        }
        formulas::note(
            &mut plot,
            &placed(&workbook.worksheet_formula(&name).map_err(damaged)?).collect::<Vec<_>>(),
            false,
        )?;
        for area in workbook.merge_cells_by_sheet_name(&name).map_err(damaged)? {
            plot.merge(area.start, area.end.0);
        }
        sheets.push(Sheet { name, is_hidden: about.visible != SheetVisible::Visible, plot, ..Sheet::default() });
    }
    Ok(sheets)
}

fn placed<T: calamine::CellType>(range: &calamine::Range<T>) -> impl Iterator<Item = (Position, T)> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().map(move |(row, column, cell)| ((top + row as u32, left + column as u32), cell.clone()))
}

/// Notes what is hidden, and gives each number's style.
fn read_layout(stream: &[u8], plot: &mut Plot) -> HashMap<Position, u32> {
    let mut styles = HashMap::new();
    for (kind, data) in records(stream) {
        let (first, second) = (word(data, 0), word(data, 2));
        match kind {
            ROW if word(data, 12) & 0x20 != 0 => plot.hidden_rows.push(first..=first),
            COLUMNS if word(data, 8) & 1 != 0 => plot.hidden_columns.push(first..=second),
            RUN_OF_CELLS => {
                let cells = data.get(4..).unwrap_or_default().chunks_exact(6);
                styles.extend((second..).zip(cells).map(|(column, cell)| ((first, column), word(cell, 0))));
            }
            _ if CELLS.contains(&kind) => drop(styles.insert((first, second), word(data, 4))),
            _ => {}
        }
    }
    styles
}

/// The records of the workbook or of one sheet, each with its kind. A chart may begin and end inside a sheet.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let mut depth = 0;
    std::iter::from_fn(move || {
        let (kind, data);
        (kind, (data, stream)) = (word(stream, 0), stream.get(4..)?.split_at_checked(word(stream, 2) as usize)?);
        depth += i32::from(kind == BEGINNING) - i32::from(kind == END);
        (depth > 0).then_some((kind, data))
    })
}

fn word(data: &[u8], at: usize) -> u32 {
    data.get(at..at + 2).map_or(0, |bytes| u32::from(bytes[0]) | u32::from(bytes[1]) << 8)
}

/// A flag says whether each letter has one byte or two.
fn text(data: &[u8]) -> String {
    match data {
        [flag, letters @ ..] if flag & 1 == 1 => encoding_rs::UTF_16LE.decode(letters).0.into_owned(),
        _ => data.iter().skip(1).map(|byte| char::from(*byte)).collect(),
    }
}
