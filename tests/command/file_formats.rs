//! Files as other programs save them. Those in `tests/files/` were saved by LibreOffice.

use std::io::Write;

use crate::world::*;

fn saved(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

async fn searching(world: &World, words: &str, answer: &str) -> Ran {
    world.script(&["documents.search_documents", "answer"], &[words, answer]);
    world.run(&[&format!("Look up {words}.")]).await
}

#[tokio::test]
async fn each_format_gives_its_text_and_its_place() {
    for (name, place) in [("lease.pdf", "page 2"), ("lease.docx", "paragraph 3"), ("lease.html", "paragraph 3")] {
        let world = World::new().await;
        world.put(&format!("documents/deep/{}", name.to_uppercase()), saved(name));
        let ran = searching(&world, "deposit", "1,450 EUR").await;
        assert!(
            ran.ended(0, "answer").results()[0].contains("Müller & Co pay a deposit of 1,450 EUR."),
            "{:?}",
            ran.results()
        );
        assert!(ran.stdout.ends_with(&format!("deep/{} ({place})\n", name.to_uppercase())), "{}", ran.stdout);
        let row = searching(&world, "garage", "80").await.results()[0]
            .lines()
            .any(|line| line.contains("Garage") && line.contains("80"));
        assert!(row, "a row of a table in {name} stays on one line");
    }
}

#[tokio::test]
async fn each_sheet_of_a_workbook_is_a_table() {
    let world = World::new().await;
    world.put("documents/rent.xlsx", saved("rent.xlsx"));
    let query = "documents.query_table rent.xlsx#Paid | sum | column:=Amount | where:=Day";
    world.script(&["documents.read_document rent.xlsx", query, "answer"], &["March 2031", "0.3"]);
    let ran = world.run(&["What was paid in March 2031?"]).await;
    assert!(ran.ended(0, "answer").results()[0].contains("Table rent.xlsx#Due, 1 row"), "{:?}", ran.results());
    assert!(ran.results()[1].contains(": 0.3\n[2 of 3 rows used, in rows 4 to 6; 1 skipped"), "{:?}", ran.results());
}

/// One page, whose content and whose form `X` are both `stream`.
fn pdf(filter: &str, stream: &[u8]) -> Vec<u8> {
    let resources = "/Resources<</XObject<</X 4 0 R>>>>";
    let head = format!("<</Subtype/Form{resources}{filter}/Length {}>>\nstream\n", stream.len());
    let objects = [
        b"<</Type/Catalog/Pages 2 0 R>>".to_vec(),
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>".to_vec(),
        format!("<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]{resources}/Contents 4 0 R>>").into(),
        [head.as_bytes(), stream, b"\nendstream"].concat(),
    ];
    let (mut file, mut index) = (b"%PDF-1.4\n".to_vec(), "xref\n0 5\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), &object, b"\nendobj\n"].concat());
    }
    file.extend(format!("{index}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len()).bytes());
    file
}

/// A zlib stream of 300 MB of zeros. A block that follows a full flush stands alone, so it can be repeated.
fn bomb() -> Vec<u8> {
    let (mut packer, mut block) =
        (flate2::Compress::new(flate2::Compression::default(), false), Vec::with_capacity(1 << 16));
    packer.compress_vec(&vec![0; 1 << 20], &mut block, flate2::FlushCompress::Full).unwrap();
    [&b"\x78\x9c"[..], &block.repeat(300)].concat()
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named_with_its_cause_and_costs_nothing_else() {
    let world = World::new().await;
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file("readme.txt", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(b"No document").unwrap();
    let files = [
        ("scan.pdf", pdf("", b"0 0 9 9 re f"), "it is scanned"),
        ("locked.pdf", saved("locked.pdf"), "it is encrypted"),
        ("locked.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec(), "it is encrypted"),
        ("cut.xlsx", saved("rent.xlsx")[..900].to_vec(), "it is damaged"),
        ("other.docx", archive.finish().unwrap().into_inner(), "it is damaged"),
        ("plan.dwg", Vec::new(), "its format is not read"),
        ("endless.pdf", pdf("", b"/X Do"), "it is damaged"),
        ("bomb.pdf", pdf("/Filter/FlateDecode", &bomb()), "it unpacks to more than 256 MB"),
        ("huge.csv", Vec::new(), "it is larger than 128 MB"),
    ];
    files.iter().for_each(|(name, bytes, _)| world.put(&format!("documents/{name}"), bytes));
    std::fs::File::create(world.path("documents/huge.csv")).unwrap().set_len(1 << 30).unwrap();
    let ran = searching(&world, "notebook", "12 EUR").await;
    for (name, _, cause) in files {
        assert!(
            ran.ended(0, "answer").results()[0].contains(&format!("{name} ({cause}")),
            "{name}: {:?}",
            ran.results()
        );
    }
}

#[tokio::test]
async fn a_ruled_table_with_wrapped_cells_adds_up_across_pages() {
    for name in ["statement.pdf", "statement.docx"] {
        let world = World::new().await;
        world.put(&format!("documents/{name}"), saved(name));
        let query = format!("documents.query_table {name} | sum | column:=Amount");
        world.script(&[&format!("documents.read_document {name}"), &query, "answer"], &["383,845.81"]);
        let ran = world.run(&["What does the statement come to?"]).await;
        assert!(ran.ended(0, "answer").results()[1].contains(": 383845.81\n[70 of 70 rows"), "{:?}", ran.results());
    }
}

#[tokio::test]
async fn a_parsed_file_is_kept_in_private_until_it_changes() {
    let world = World::new().await;
    world.put("documents/lease.html", "<p>The deposit is 700 EUR.");
    searching(&world, "deposit", "700 EUR").await.ended(0, "answer");
    let store = walkdir::WalkDir::new(world.path("home")).into_iter().flatten();
    let kept = store.map(walkdir::DirEntry::into_path).find(|path| path.to_string_lossy().contains("-Html-")).unwrap();
    #[cfg(unix)]
    for path in [&kept, kept.parent().unwrap()] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
    }
    // Only a run that takes the kept form can see this.
    std::fs::write(&kept, std::fs::read_to_string(&kept).unwrap().replace("700", "701")).unwrap();
    assert!(searching(&world, "deposit", "701 EUR").await.results()[0].contains("701"));
    world.put("documents/lease.html", "<p>The deposit is 800 EUR.");
    assert!(searching(&world, "deposit", "800 EUR").await.results()[0].contains("800"));
}

#[tokio::test]
async fn a_search_that_names_a_document_keeps_to_it() {
    let world = World::new().await;
    let ran = searching(&world, "notebook workshop.md", "Two notebooks").await;
    assert!(ran.results()[0].ends_with("[Searched only workshop.md]") && !ran.results()[0].contains("prices.md"));
}

#[tokio::test]
#[ignore = "fetches a small embedding model"]
async fn by_meaning_a_search_finds_a_passage_that_shares_no_word() {
    let world = World::new().await;
    world.put("documents/staff.md", "Each employee has 27 days of paid leave.");
    let model = jevex::fetch_search_model("sentence-transformers/all-MiniLM-L6-v2", |_| ()).await.unwrap();
    world.script(&["documents.search_documents", "answer"], &["vacation allowance", "27 days"]);
    let ran = world.run(&["What is my vacation allowance?", "--search-model", model.to_str().unwrap()]).await;
    assert!(ran.ended(0, "answer").results()[0].starts_with("From staff.md"), "{:?}", ran.results());
}
