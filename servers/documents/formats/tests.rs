use serde_json::json;

use super::samples::Entry::{Number, Raw};
use super::samples::*;
use super::*;
use crate::servers::documents::tables::tests::ask;

fn read(name: &str, bytes: impl AsRef<[u8]>) -> String {
    Format::of(name).unwrap().parse(bytes.as_ref()).unwrap_or_else(|cause| panic!("{name}: {cause}")).text.trim().into()
}

fn sum(name: &str, bytes: impl AsRef<[u8]>) -> String {
    ask(name, bytes, json!({ "operation": "sum", "column": "Amount" })).unwrap_or_else(|cause| cause)
}

fn words(text: &str) -> Entry {
    Entry::Text(text.into())
}

/// A sheet with these in its column `Amount`.
fn amounts(entries: impl IntoIterator<Item = Entry>, settings: &str) -> Vec<u8> {
    let rows = [words("Amount")].into_iter().chain(entries).map(|entry| vec![words("Item"), entry]);
    xlsx(&rows.collect::<Vec<_>>(), "", settings)
}

#[test]
fn struck_hidden_and_raised_text_joins_no_figure_in_any_format() {
    let expected = "Rent [struck out: 900]950² on 10³ m";
    let runs =
        [("", "Rent "), ("<w:strike/>", "900"), ("<w:rStyle w:val='Secret'/>", "7"), ("<w:vanish/>", "8"), ("", "950")];
    let raised = "<w:vertAlign w:val='superscript'/>";
    let runs = runs.into_iter().chain([(raised, "2"), ("<w:vanish w:val='0'/>", " on 10"), (raised, "3"), ("", " m")]);
    let style = "<w:style w:type='character' w:styleId='Secret'><w:rPr><w:vanish/></w:rPr></w:style>";
    let body = format!("<w:p>{}</w:p>", String::from_iter(runs.map(|(look, text)| run(look, text))));
    let page = "<style>.old { display: none }</style>Rent <del>900</del><i hidden>7</i><i class=old>8</i>950<sup>2</sup> on 10<sup>3</sup> m";
    let rich = r"{\rtf1 Rent {\strike 900}{\v 78}950{\super 2} on 10\super 3\nosupersub  m}";
    let drawn = "BT /F 10 Tf 60 700 Td (Rent 900) Tj 3 Tr (78) Tj 0 Tr ET 83 703 17 0.5 re f \
                 BT /F 10 Tf 100.7 700 Td (950) Tj /F 6 Tf 4 Ts (2) Tj /F 10 Tf 0 Ts ( on 10) Tj 4 Ts (3) Tj 0 Ts ( m) Tj ET";
    let spaces = ["office", "style", "text"]
        .map(|it| format!(" xmlns:{it}='urn:oasis:names:tc:opendocument:xmlns:{it}:1.0'"))
        .concat();
    let looks = [
        ("S", "style:text-line-through-style='solid'"),
        ("H", "text:display='none'"),
        ("R", "style:text-position='super 58%'"),
    ];
    let looks = looks.map(|(name, it)| {
        format!("<style:style style:name='{name}' style:family='text'><style:text-properties {it}/></style:style>")
    });
    let line = "Rent <S>900</><H>78</>950<R>2</> on 10<R>3</> m".replace("</>", "</text:span>");
    let line = ["S", "H", "R"]
        .iter()
        .fold(line, |line, it| line.replace(&format!("<{it}>"), &format!("<text:span text:style-name='{it}'>")));
    let content = format!(
        "<office:document-content{spaces}><office:automatic-styles>{}</office:automatic-styles>\
         <office:body><office:text><text:p>{line}</text:p></office:text></office:body></office:document-content>",
        looks.concat()
    );
    let open = zip(&[("mimetype", "application/vnd.oasis.opendocument.text".into()), ("content.xml", content)]);
    for (name, bytes) in [
        ("a.docx", docx(&body, &[("styles", style)])),
        ("a.html", page.into()),
        ("a.rtf", rich.into()),
        ("a.pdf", pdf(&[drawn.into()], "")),
        ("a.odt", open),
    ] {
        assert_eq!(read(name, bytes), expected, "{name}");
    }
}

#[test]
fn a_word_file_keeps_its_notes_comments_equations_and_clause_numbers() {
    let level = |n: u8, text: &str| {
        format!(
            "<w:lvl w:ilvl='{n}'><w:start w:val='1'/><w:numFmt w:val='decimal'/><w:lvlText w:val='{text}'/></w:lvl>"
        )
    };
    let numbering = format!(
        "<w:abstractNum w:abstractNumId='0'>{}{}</w:abstractNum><w:num w:numId='1'><w:abstractNumId w:val='0'/></w:num>",
        level(0, "%1."),
        level(1, "%1.%2")
    );
    let clause = |level: u8, inner: String| {
        format!("<w:p><w:pPr><w:numPr><w:ilvl w:val='{level}'/><w:numId w:val='1'/></w:numPr></w:pPr>{inner}</w:p>")
    };
    let marks = "<w:r><w:footnoteReference w:id='5'/></w:r><w:r><w:commentReference w:id='0'/></w:r>";
    let third =
        "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>3</m:t></m:r></m:den></m:f></m:oMath>";
    let body = clause(0, run("", "Pay 40") + marks) + &clause(1, third.into());
    let note = format!("<w:footnote w:id='5'><w:p>{}</w:p></w:footnote>", run("", "Monthly"));
    let comment = format!("<w:comment w:id='0'><w:p>{}</w:p></w:comment>", run("", "Or 45 &amp; tax"));
    let footer = format!("<w:p>{}</w:p>", run("", "Mill Lane 4"));
    let file =
        docx(&body, &[("numbering", &numbering), ("footnotes", &note), ("comments", &comment), ("footer", &footer)]);
    assert_eq!(
        read("a.docx", file),
        "1. Pay 40[note 1] [comment: Or 45 & tax]\n1.1 \\(\\frac{1}{3}\\)\n[note 1] Monthly\nMill Lane 4"
    );
}

#[test]
fn a_word_file_with_a_made_up_namespace_is_read() {
    let xml = format!(r#"<w:document xmlns:w="word"><w:body><w:p>{}</w:p></w:body></w:document>"#, run("", "Rent"));
    assert_eq!(read("a.docx", zip(&[("word/document.xml", xml)])), "Rent");
}

#[test]
fn a_pdf_is_read_as_it_is_seen() {
    let twice = typed(60.0, 700.0, "Due 508") + &typed(60.3, 700.0, "Due 508");
    let lines = [
        ("Those who book before May", "Guests on any weekend will"),
        ("are asked for a fee of only", "have to pay a day rate of"),
        ("85 for the whole of the year.", "12 when they come to the door."),
    ];
    let columns = (0..)
        .zip(lines)
        .map(|(n, (a, b))| [(60.0, a), (320.0, b)].map(|(x, it)| typed(x, 700.0 - 12.0 * f64::from(n), it)).concat());
    let in_order = [lines.map(|line| line.0).join("\n"), lines.map(|line| line.1).join("\n")].join("\n");
    let field = "/Annots[<</Subtype/Widget/FT/Tx/V(318.40)/Rect[200 695 300 712]>><</Subtype/Text/Contents(Too much)/Rect[0 0 9 9]>>]";
    for (content, entries, expected) in [
        (twice, "", "Due 508"),
        ("BT /F 10 Tf 14 TL 60 700 Td (One) Tj (Two) ' 0 0 (Three) \" ET".into(), "", "One\nTwo\nThree"),
        ("BT /F 10 Tf 3 Tc 60 700 Td (Due 4817) Tj ET".into(), "", "Due 4817"),
        ("BT /J 10 Tf 60 700 Td <54088a08> Tj ET".into(), "", "合計"),
        (typed(60.0, 700.0, "Seen") + "1 g " + &typed(60.0, 600.0, "White on white"), "", "Seen"),
        (typed(60.0, 700.0, "Turned 12"), "/Rotate 90", "Turned 12"),
        (typed(60.0, 700.0, "Claimed:"), field, "Claimed:\t318.40\n[comment: Too much]"),
        (columns.collect(), "", &in_order),
    ] {
        assert_eq!(read("a.pdf", pdf(&[content], entries)), expected);
    }
}

#[test]
fn a_scan_with_a_stamp_is_a_scan_and_is_named_among_pages_of_text() {
    let scan = format!(
        "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q {}",
        typed(400.0, 15.0, "Scanned by Copier")
    );
    assert!(Format::Pdf.parse(&pdf(std::slice::from_ref(&scan), "")).unwrap_err().contains("scanned"));
    let recognised = format!("{scan} 3 Tr {}", typed(60.0, 500.0, "Rent 700"));
    let document = Format::Pdf.parse(&pdf(&[recognised, scan], "")).unwrap();
    assert!(
        document.text.contains("Rent 700") && document.gaps[0].starts_with("page 2: it is scanned"),
        "{document:?}"
    );
}

#[test]
fn a_table_goes_on_across_pages_and_its_empty_cells_keep_their_places() {
    let row = |cells: [&str; 3]| cells.map(str::to_owned).to_vec();
    let rows = [
        ["Item", "Refund", "Amount"],
        ["a", "", "10"],
        ["b", "7", ""],
        ["c", "", "20"],
        ["d", "", "40"],
        ["e", "", "80"],
    ]
    .map(row);
    for repeats_header in [true, false] {
        let reply = sum("a.pdf", pdf(&pdf_table(&rows, 2, repeats_header), ""));
        assert!(reply.contains(": 150\n") && reply.contains("from page 1 to page 3"), "{reply}");
    }
    let centred = [
        (60.0, 700.0, "Item"),
        (300.0, 700.0, "Amount"),
        (60.0, 682.0, "Oak boards"),
        (300.0, 676.0, "5"),
        (60.0, 670.0, "and nails"),
        (60.0, 652.0, "Glue"),
        (300.0, 652.0, "6"),
    ];
    let file = pdf(&[centred.map(|(x, y, text)| typed(x, y, text)).concat()], "");
    assert_eq!(read("a.pdf", file), "| Item | Amount |\n| Oak boards and nails | 5 |\n| Glue | 6 |");
    let parted = "<table><tr><td>Day<td>Amount<tr><td>Food<td><tr><td>2 May 2031<td>1</table><p>Travel<table><tr><td>3 May 2031<td>6</table>";
    assert!(sum("a.html", parted).contains(": 7\n"));
    let page = "<table><tr><th rowspan=2>Area<th colspan=2>Plan<tr><th>Units<th>Amount<tr><td rowspan=2>North<td><td>5<tr><td>1<td>6</table>";
    let query = json!({ "operation": "sum", "column": "Plan Amount", "where": "Area", "value": "North" });
    assert!(ask("a.html", page, query).unwrap().contains(": 11\n"));
}

#[test]
fn a_typed_cell_keeps_its_value_and_what_its_format_means() {
    let recalculates = "<calcPr fullCalcOnLoad='1'/>";
    let marked = "<is><r><t>120</t></r><r><rPr><vertAlign val='superscript'/></rPr><t>2</t></r></is>";
    for (entries, settings, expected) in [
        (vec![Number(1.125, ""), Number(2.375, ""), words("1,5")], "", ": 5.000\n"),
        (vec![Number(1.0, ""), words("１２．５")], "", ": 13.5\n"),
        (vec![Number(0.15, "0%"), Number(0.05, "0%")], "", ": 20 %\n"),
        (vec![Number(209.0 / 86_400.0, "mm:ss"), Number(25.0 / 86_400.0, "mm:ss")], "", ": 0:03:54\n"),
        (vec![Number(100.0, "[$€-407]0"), Number(50.0, "[$£-809]0")], "", "mix € and £"),
        (vec![Number(3.0, ""), Raw(marked)], "", ": 123\n"),
        (vec![Number(3.0, ""), Number(4.0, ""), Raw("<f>SUM(B2:B3)</f><v>7</v>")], "", ": 7\n"),
        (vec![Number(3.0, ""), Raw("<f>B2*2</f>")], "", "a formula with no saved result"),
        (vec![Raw("<f>2*3</f><v>0</v>"), Raw("<f>4*5</f><v>0</v>")], recalculates, "a formula with no saved result"),
    ] {
        let reply = sum("a.xlsx", amounts(entries, settings));
        assert!(reply.contains(expected), "{expected}: {reply}");
    }
}

#[test]
fn what_a_sheet_hides_is_left_out_and_a_merged_label_holds_for_its_rows() {
    let rows =
        [("Area", None), ("North", Some(10.0)), ("", Some(50.0)), ("hidden one", Some(1_000.0)), ("South", Some(2.0))];
    let rows = rows.map(|(label, amount)| vec![words(label), amount.map_or(words("Amount"), |it| Number(it, ""))]);
    let file = xlsx(&rows, "<mergeCells><mergeCell ref='A2:A3'/></mergeCells>", "");
    let reply = ask("a.xlsx", &file, json!({ "operation": "sum", "column": "Amount", "per": "Area" })).unwrap();
    assert!(reply.contains("North: 60\nSouth: 2\n") && reply.contains("1 row hidden in the file (row 4)"), "{reply}");
    let document = Format::Workbook.parse(&file).unwrap();
    assert_eq!(document.gaps, ["hidden rows of Now", "the hidden sheet Old"]);
    assert!(!document.text.contains("1000"));
}

#[test]
fn every_kind_of_workbook_reads_alike() {
    for name in ["costs.xls", "costs.ods"] {
        let file = std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let text = read(name, &file).replace("EUR", "€");
        assert!(text.contains("| North | 2031-03-14 | 15% | 0:03:29 | 10.50 € |\n| North |"), "{name}: {text}");
        assert!(sum(name, &file).replace("EUR", "€").contains(": 30.5 €\n"), "{name}: {}", sum(name, &file));
    }
}

#[test]
fn an_e_mail_is_read_with_its_attachments() {
    let part = |name: &str, body: &str| format!("--b\nContent-Disposition: attachment; filename={name}\n\n{body}\n");
    let mail = format!(
        "From: Mill <mill@example.com>\nSubject: =?utf-8?q?Caf=C3=A9?=\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nSee the list.\n{}{}--b--\n",
        part("list.csv", "Item,Amount\na,4\nb,5"),
        part("plan.dwg", "x")
    );
    assert!(
        read("a.eml", &mail)
            .starts_with("From: Mill <mill@example.com>\nSubject: Café\nSee the list.\nAttached: list.csv")
    );
    assert!(sum("a.eml#list.csv", &mail).contains(": 9\n") && sum("a.eml", &mail).contains(": 9\n"));
    assert_eq!(Format::Mail.parse(mail.as_bytes()).unwrap().gaps, ["the attachment plan.dwg: its format is not read"]);
}

#[test]
fn a_file_that_nests_without_end_costs_only_itself_in_this_very_process() {
    let deep = 200_000;
    for (format, bytes) in [
        (Format::Pdf, pdf(&[String::new()], &format!("/Annots {}{}", "[".repeat(deep), "]".repeat(deep)))),
        (Format::Pdf, pdf(&["[".repeat(deep) + "TJ"], "")),
        (Format::Html, "<b>".repeat(2_000).into()),
        (Format::Office, docx(&("<w:sdt>".repeat(5_000) + &"</w:sdt>".repeat(5_000)), &[])),
    ] {
        assert!(isolation::parse(format, &bytes, None).unwrap().is_err());
    }
}
