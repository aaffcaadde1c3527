//! Small files of each format, for tests.

use std::io::{Cursor, Write};

const SCHEMAS: &str = "http://schemas.openxmlformats.org";

#[derive(Clone)]
pub(in super::super) enum Entry {
    Text(String),
    /// With its number format.
    Number(f64, &'static str),
    /// What stands inside its element.
    Raw(&'static str),
}

impl Entry {
    pub(in super::super) fn text(&self) -> String {
        if let Self::Text(text) = self { text.clone() } else { String::new() }
    }
}

pub(super) fn zip(parts: &[(&str, String)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn relations(targets: &[(&str, &str)]) -> String {
    let one = |(kind, target): &(&str, &str)| {
        format!(
            r#"<Relationship Id="{kind}" Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>"#
        )
    };
    format!(
        r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{}</Relationships>"#,
        String::from_iter(targets.iter().map(one))
    )
}

/// `others` are further parts, each by the name of its root element.
pub(in super::super) fn docx(body: &str, others: &[(&str, &str)]) -> Vec<u8> {
    let spaces =
        format!(r#"xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:m="{SCHEMAS}/officeDocument/2006/math""#);
    let part = |root: &str, xml: &str| format!("<w:{root} {spaces}>{xml}</w:{root}>");
    let names: Vec<_> = others.iter().map(|(root, _)| format!("word/{root}.xml")).collect();
    let targets: Vec<_> = others.iter().zip(&names).map(|((root, _), name)| (*root, &name["word/".len()..])).collect();
    let mut parts = vec![
        ("_rels/.rels", relations(&[("officeDocument", "word/document.xml")])),
        ("word/_rels/document.xml.rels", relations(&targets)),
        ("word/document.xml", part("document", &format!("<w:body>{body}</w:body>"))),
    ];
    parts.extend(others.iter().zip(&names).map(|((root, xml), name)| (&**name, part(root, xml))));
    zip(&parts)
}

pub(super) fn run(look: &str, text: &str) -> String {
    format!(r#"<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>"#)
}

pub(in super::super) fn docx_table(rows: &[Vec<String>]) -> String {
    let cell = |text: &String| format!("<w:tc><w:p>{}</w:p></w:tc>", run("", text));
    let row = |row: &Vec<String>| format!("<w:tr>{}</w:tr>", String::from_iter(row.iter().map(cell)));
    format!("<w:tbl>{}</w:tbl>", String::from_iter(rows.iter().map(row)))
}

/// A row that begins with "hidden" is hidden. `after` follows the cells, and `settings` the list of sheets.
pub(in super::super) fn xlsx(rows: &[Vec<Entry>], after: &str, settings: &str) -> Vec<u8> {
    let (mut cells, mut formats, mut styles, mut count) = (String::new(), String::new(), String::new(), 0);
    for (number, row) in (1..).zip(rows) {
        cells += &format!(
            r#"<row r="{number}" hidden="{}">"#,
            row.first().is_some_and(|it| it.text().starts_with("hidden"))
        );
        for (letter, entry) in ('A'..).zip(row) {
            let (about, inner) = match entry {
                Entry::Text(text) => (r#"t="inlineStr""#.into(), format!("<is><t>{text}</t></is>")),
                Entry::Raw(xml) if xml.starts_with("<is>") => (r#"t="inlineStr""#.into(), (*xml).into()),
                Entry::Raw(xml) => (String::new(), (*xml).into()),
                Entry::Number(value, "") => (String::new(), format!("<v>{value}</v>")),
                Entry::Number(value, code) => {
                    count += 1;
                    formats += &format!(r#"<numFmt numFmtId="{}" formatCode="{code}"/>"#, 200 + count);
                    styles += &format!(r#"<xf numFmtId="{}"/>"#, 200 + count);
                    (format!(r#"s="{count}""#), format!("<v>{value}</v>"))
                }
            };
            cells += &format!(r#"<c r="{letter}{number}" {about}>{inner}</c>"#);
        }
        cells += "</row>";
    }
    let sheets = r#"<sheets><sheet name="Now" r:id="worksheet"/><sheet name="Old" state="veryHidden" r:id="worksheet"/></sheets>"#;
    zip(&[
        ("_rels/.rels", relations(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/_rels/workbook.xml.rels", relations(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")])),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{SCHEMAS}/officeDocument/2006/relationships">{sheets}{settings}</workbook>"#),
        ),
        (
            "xl/styles.xml",
            format!(
                r#"<styleSheet><numFmts>{formats}</numFmts><cellXfs><xf numFmtId="0"/>{styles}</cellXfs></styleSheet>"#
            ),
        ),
        ("xl/worksheets/sheet1.xml", format!("<worksheet><sheetData>{cells}</sheetData>{after}</worksheet>")),
    ])
}

/// Each page has the font `F`, the Japanese font `J`, and `entries` in its dictionary.
pub(in super::super) fn pdf(pages: &[String], entries: &str) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|at| format!("{} 0 R ", 3 + 2 * at)).collect();
    let mut objects =
        vec!["<</Type/Catalog/Pages 2 0 R>>".to_owned(), format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len())];
    let fonts = "/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>\
                 /J<</Type/Font/Subtype/Type0/BaseFont/HeiseiMin-W3/Encoding/UniJIS-UCS2-H/DescendantFonts[<</Type/Font\
                 /Subtype/CIDFontType0/BaseFont/HeiseiMin-W3/CIDSystemInfo<</Registry(Adobe)/Ordering(Japan1)/Supplement 2>>>>]>>";
    for content in pages {
        let (next, frame) = (objects.len() + 2, "/Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]");
        objects.push(format!("<<{frame}/Resources<</Font<<{fonts}>>>>/Contents {next} 0 R{entries}>>"));
        objects.push(format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, size) = ("%PDF-1.4\n".to_owned(), objects.len() + 1);
    let mut index = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{index}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len()).into()
}

pub(super) fn typed(x: f64, y: f64, text: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET ")
}

/// The pages of a table whose last column is set to the right, each with its number at the foot.
pub(in super::super) fn pdf_table(rows: &[Vec<String>], per_page: usize, repeats_header: bool) -> Vec<String> {
    let page = |(number, body): (usize, &[Vec<String>])| {
        let mut content = typed(280.0, 30.0, &format!("Page {}", number + 1));
        for (line, row) in rows[..usize::from(number == 0 || repeats_header)].iter().chain(body).enumerate() {
            for (column, text) in row.iter().enumerate() {
                let is_amount = column + 1 == row.len() && *row != rows[0];
                let x = if is_amount { 540.0 - 5.6 * text.len() as f64 } else { 60.0 + 150.0 * column as f64 };
                content += &typed(x, 720.0 - 16.0 * line as f64, text);
            }
        }
        content
    };
    rows[1..].chunks(per_page).enumerate().map(page).collect()
}
