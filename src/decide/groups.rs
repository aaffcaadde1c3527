//! Fits a Choice to a host's limit on options: choose in groups, then among the winners.

use indexmap::IndexMap;

use super::{Question, QuestionKind, Reply, Request};
use crate::Tokens;

/// Has `ask` answer `request` in as many rounds as it takes. `broken` makes an error of an answer that is not valid.
pub(super) async fn in_rounds<Error, Asked: Future<Output = Result<Reply, Error>>>(
    mut request: Request,
    max_options: usize,
    ask: impl Fn(Request) -> Asked,
    broken: fn(String) -> Error,
) -> Result<Reply, Error> {
    let mut earlier = Reply::new(Tokens::new(0, 0));
    while let Some(heats) = heats(&request, max_options) {
        let reply = ask(heats).await?;
        request = finals(&request, max_options, &reply).map_err(broken)?;
        earlier = earlier.joined(reply);
    }
    Ok(earlier.joined(ask(request).await?))
}

/// The first round of a request: the same, with each oversized Choice cut into groups.
/// `None` if everything fits.
fn heats(request: &Request, max_options: usize) -> Option<Request> {
    let mut heats = Request::new(request.state.clone(), []);
    for (id, question) in request.questions() {
        let mut parts = groups(id, question, max_options);
        if parts.is_empty() {
            parts.push((id.to_owned(), question.clone()));
        }
        for (part, question) in parts {
            heats.ask(part, question, request.context(id).clone());
        }
    }
    (heats.questions.len() > request.questions.len()).then_some(heats)
}

/// The oversized Choices of `request`, each among the winners of its groups.
fn finals(request: &Request, max_options: usize, heats: &Reply) -> Result<Request, String> {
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
