//! A contract as a PDF, with a running head, page numbers, and lines of any width.

const PAGE_LINES: usize = 44;
const WORDS: &str = "supplier customer services shall keep records under this agreement with care and each party may \
                     inspect them where the work is done by staff who hold proper skills";

/// Its paragraphs. `planted` gives a further sentence for some clauses.
pub fn clauses(count: usize, planted: impl Fn(usize) -> Option<String>) -> Vec<String> {
    let (words, mut random): (Vec<_>, _) = (WORDS.split_whitespace().collect(), fastrand::Rng::with_seed(3));
    let mut sentence =
        || format!("The {}.", Vec::from_iter((0..14).map(|_| words[random.usize(..words.len())])).join(" "));
    let mut paragraphs = Vec::new();
    for n in 1..=count {
        let mut sentences: Vec<_> = (0..18).map(|_| sentence()).collect();
        sentences.splice(9..9, planted(n));
        paragraphs.extend([format!("{n}. Matter {}", char::from(b'A' + (n % 26) as u8)), sentences.join(" ")]);
    }
    paragraphs
}

pub fn pages(paragraphs: &[String], width: usize) -> Vec<Vec<String>> {
    let mut lines = Vec::<String>::new();
    for paragraph in paragraphs {
        for (n, word) in paragraph.split(' ').enumerate() {
            match lines.last_mut().filter(|line| n > 0 && line.len() + word.len() < width) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.into()),
            }
        }
    }
    lines.chunks(PAGE_LINES).map(<[String]>::to_vec).collect()
}

pub fn pdf(pages: &[Vec<String>]) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|at| format!("{} 0 R ", 3 + 2 * at)).collect();
    let mut objects =
        vec!["<</Type/Catalog/Pages 2 0 R>>".to_owned(), format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len())];
    for (number, lines) in (1..).zip(pages) {
        let (head, foot) = ("Master agreement".to_owned(), format!("Page {number} of {}", pages.len()));
        let all = (0..).zip([&head].into_iter().chain(lines).chain([&foot]));
        let content: String =
            all.map(|(n, line)| format!("BT /F 10 Tf 50 {} Td ({line}) Tj ET ", 770 - 16 * n)).collect();
        let font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>";
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {} 0 R>>",
            objects.len() + 2
        ));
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
