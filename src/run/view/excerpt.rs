//! Fits results into a model's budget. The run keeps them whole.

use crate::text::passages::{self, Ranking};

/// `texts` within `budget` bytes. Short ones stay whole and long ones share the rest evenly.
/// Each gap in a shortened text holds `mark`.
pub(crate) fn fit(texts: &[&str], budget: usize, query: &str, mark: &str) -> Vec<String> {
    let share = share(texts, budget);
    let fit = |text: &&str| match text.len() <= share {
        true => (*text).to_owned(),
        false => excerpt(text, share, query, mark),
    };
    texts.iter().map(fit).collect()
}

/// The most bytes that any one text may take.
pub(crate) fn share(texts: &[&str], mut budget: usize) -> usize {
    let mut lengths: Vec<_> = texts.iter().map(|text| text.len()).collect();
    lengths.sort_unstable();
    for (done, length) in lengths.iter().enumerate() {
        let even = budget / (lengths.len() - done);
        if *length > even {
            return even;
        }
        budget -= length;
    }
    usize::MAX
}

/// The passages that rank best, then the first ones, in the order of the text. Where there is room for
/// several, the opening stays, since it holds a title, the headings or the newest entry.
fn excerpt(text: &str, room: usize, query: &str, mark: &str) -> String {
    let passages = passages::split_within(text, room / 2);
    let mut ranking = Ranking::new(query);
    for (at, passage) in passages.iter().enumerate() {
        ranking.add(&[&text[passage.clone()]], at);
    }
    let mut kept = vec![false; passages.len()];
    let mut used = 0;
    let headings = text.find("]\n\n").filter(|end| text.starts_with('[') && *end <= room / 4).unwrap_or(0);
    let start = 0..passages.iter().take_while(|it| it.start <= headings && it.len() <= room / 4).count();
    for at in start.chain(ranking.best().into_iter().map(|(_, at)| at)).chain(0..passages.len()) {
        if !kept[at] && used + passages[at].len() <= room {
            kept[at] = true;
            used += passages[at].len();
        }
    }
    let mut shown = String::new();
    for (at, passage) in passages.into_iter().enumerate() {
        if kept[at] {
            shown.push_str(&text[passage]);
        } else if at == 0 || kept[at - 1] {
            shown.extend(["\n", mark, "\n"]);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_text_keeps_its_relevant_part_and_marks_the_rest() {
        let filler = "Nothing of note happened on this day.\n".repeat(400);
        let texts = [format!("{filler}The toll is 9.\n{filler}"), format!("{filler}Toll: 4.")];
        for budget in [300, 4_000] {
            let shown = fit(&[&texts[0], "short", &texts[1]], budget, "What is the toll?", "[…]");
            assert!(shown[0].contains("The toll is 9.") && shown[0].contains("[…]"));
            assert_eq!(shown[1], "short");
            assert!(shown[2].contains("Toll: 4.") && shown[2].contains("[…]"));
            assert!(shown.concat().replace("\n[…]\n", "").len() <= budget);
        }
    }
}
