//! Fits a Choice to a host's limit on options: choose in groups, then among the winners.

use indexmap::IndexMap;

use super::{Question, QuestionKind, Reply, Request};

/// The first round of a request: the same, with each oversized Choice cut into groups.
/// `None` if everything fits.
pub(super) fn heats(request: &Request, max_options: usize) -> Option<Request> {
    let mut questions = IndexMap::new();
    for (id, question) in &request.questions {
        let groups = groups(id, question, max_options);
        if groups.is_empty() {
            questions.insert(id.clone(), question.clone());
        }
        questions.extend(groups);
    }
    (questions.len() > request.questions.len()).then(|| Request { questions, ..request.clone() })
}

/// The oversized Choices of `request`, each among the winners of its groups.
pub(super) fn finals(request: &Request, max_options: usize, heats: &Reply) -> Result<Request, String> {
    let mut questions = IndexMap::new();
    for (id, question) in &request.questions {
        let winners = groups(id, question, max_options)
            .iter()
            .map(|(id, group)| heats.pick(id, group).map(|pick| pick.choice))
            .collect::<Result<Vec<_>, _>>()?;
        if !winners.is_empty() {
            questions.insert(id.clone(), question.among(winners.iter().map(String::as_str)));
        }
    }
    Ok(Request { questions, ..request.clone() })
}

fn groups(id: &str, question: &Question, max_options: usize) -> Vec<(String, Question)> {
    let options = question.options();
    if question.kind() != QuestionKind::Choice || options.len() <= max_options {
        return Vec::new();
    }
    // Dealt like cards, so that sizes differ by one at most.
    let count = options.len().div_ceil(max_options);
    let hand = |n: usize| question.among(options.iter().copied().skip(n).step_by(count));
    (0..count).map(|n| (format!("{id}#{n}"), hand(n))).collect()
}
