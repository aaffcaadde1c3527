//! Runs a request with a decider and a writer of your own. These two follow fixed rules, so the
//! example needs no model: `cargo run --example own_models --no-default-features`.

use jevex::{Agent, Assignment, Decider, Draft, ModelError, QuestionKind, Reply, Request, Tokens, Writer, async_trait};

/// Picks the first of its wishes that is on offer.
struct Wishes(&'static [&'static str]);

#[async_trait]
impl Decider for Wishes {
    fn name(&self) -> String {
        "a list of wishes".into()
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut reply = Reply::new(Tokens::new(0, 0));
        for (id, question) in request.questions() {
            let wish = self.0.iter().find(|wish| question.options().contains(wish));
            reply = match question.kind() {
                QuestionKind::Noul => reply.with_noul(id, 1.0),
                _ => reply.with_choice(id, wish.map(|wish| (*wish, 1.0))),
            };
        }
        Ok(reply)
    }
}

/// Replies with the first line that it is shown.
struct Echo;

#[async_trait]
impl Writer for Echo {
    fn name(&self) -> String {
        "an echo".into()
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        Ok(Draft::new(assignment.prompt().lines().next().unwrap_or_default(), Tokens::new(0, 0)))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), jevex::Error> {
    let agent = Agent::builder().decider(Wishes(&["calendar.today", "execute", "answer"])).writer(Echo).build()?;
    let summary = agent.run("What is the date?").await?;
    println!("{}: {}", summary.status, summary.response);
    agent.close().await;
    Ok(())
}
