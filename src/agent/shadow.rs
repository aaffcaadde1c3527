//! Asks a candidate pack beside a run. The run never hears its answers.

use std::path::Path;

use indexmap::IndexMap;

use crate::catalog::Catalog;
use crate::decide::question_pack::QuestionPack;
use crate::decide::{Reply, Request};
use crate::record::{Event, Shadowed};
use crate::run::{APPROVAL, Need, Run};
use crate::{Decider, Error};

pub(crate) enum Shadow {
    /// It puts each of the loop's decisions in its own words.
    Loop(Box<Catalog>),
    /// It is asked about each call that is up for approval.
    Questions(QuestionPack),
}

impl Shadow {
    pub(crate) fn load(pack: &Path, catalog: &Catalog) -> Result<Self, Error> {
        Ok(match catalog.with_decider_pack(pack)? {
            Some(candidate) => Self::Loop(candidate.into()),
            None => Self::Questions(QuestionPack::load(pack)?),
        })
    }

    /// Its request for the decision that `run` needs, if it has one.
    pub(crate) fn request(&self, run: &mut Run) -> Option<Request> {
        let Need::Decision(own) = run.need() else { return None };
        match self {
            Self::Loop(candidate) => run.reworded(candidate),
            Self::Questions(pack) => own.questions.contains_key(APPROVAL).then(|| pack.request(own.state.clone())),
        }
    }

    /// `events` are those of the run's own decision.
    pub(crate) async fn ask(&self, decider: &dyn Decider, request: Request, events: &[Event]) -> Event {
        let (pack, own): (_, IndexMap<_, _>) = match self {
            Self::Loop(candidate) => {
                (format!("decider {}", candidate.decider.version), events.iter().filter_map(decision).collect())
            }
            Self::Questions(pack) => (format!("{} {}", pack.name, pack.version), IndexMap::new()),
        };
        let reply = decider.decide(&request).await;
        let picks = |reply: &Reply| {
            let counts = |id: &str, is_main: bool| is_main || own.contains_key(id);
            let asked = request.questions().filter(|(id, _)| counts(id, request.context(id).branch.is_none()));
            asked.filter_map(|(id, question)| Some((id.to_owned(), reply.pick(id, question).ok()?))).collect()
        };
        let answers: IndexMap<_, crate::decide::Pick> = reply.as_ref().map(picks).unwrap_or_default();
        let differs = answers.iter().filter(|(id, pick)| own.get(id.as_str()).is_some_and(|own| *own != pick.choice));
        let differs = differs.map(|(id, _)| id.clone()).collect();
        Event::Shadow(Shadowed { pack, answers, differs, request, outcome: (&reply).into() })
    }
}

fn decision(event: &Event) -> Option<(&str, &str)> {
    match event {
        Event::Decision { question, pick, .. } => Some((question, &pick.choice)),
        _ => None,
    }
}
