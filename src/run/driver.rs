//! Serves a run's needs: the only place where the loop meets models, servers, people and the clock.

use tokio::time::Instant;

use super::{Budgets, Need, Outcome, Run};
use crate::error::fault;
use crate::toolbox::Opened;
use crate::trace::{Event, Recorder, Start};
use crate::{Agent, Error};

pub(crate) async fn drive(agent: &Agent, start: &Start, recorder: &mut Recorder<'_>) -> Result<Outcome, Error> {
    let Agent { decider, writer, person, .. } = agent;
    let budgets = Budgets { decider: decider.budget(), writer: writer.budget(), options: decider.option_limit() };
    let opened = agent.toolbox.open().await?;
    opened.check_recipes()?;
    let Opened { servers, mut revision, catalog, menu, .. } = recorded(opened, budgets, recorder)?;
    decider.prepare().await.map_err(|error| fault!("the decider is not ready: {error}"))?;
    writer.prepare().await.map_err(|error| fault!("the writer is not ready: {error}"))?;
    let mut run = Run::new(start, catalog, menu, budgets);
    let mut deadline = std::pin::pin!(tokio::time::sleep(start.limits.timeout()));
    let mut is_fresh = true;
    loop {
        // Each event reaches the trace before the next effect, and without a trace there is none.
        run.take_events().into_iter().try_for_each(|event| recorder.record(event))?;
        match run.need() {
            Need::Nothing(outcome) => return Ok(outcome.clone()),
            // Once between needs, so that a server that announces without end cannot hold the run.
            _ if !is_fresh && servers.revision() != revision => {
                let opened = agent.toolbox.open().await?;
                (revision, is_fresh) = (opened.revision, true);
                if !run.knows(&opened.menu) {
                    let opened = recorded(opened, run.budgets, recorder)?;
                    run.relisted(opened.catalog, opened.menu);
                }
                continue;
            }
            // The time that a person takes is not the run's.
            Need::Consent(held) => {
                let began = Instant::now();
                let answer = futures::future::OptionFuture::from(person.as_ref().map(|it| it.consents(held))).await;
                run.consented(answer.flatten());
                let later = deadline.deadline() + began.elapsed();
                deadline.as_mut().reset(later);
            }
            _ => tokio::select! {
                biased;
                () = &mut deadline => run.expired(),
                () = serve(&mut run, agent, servers) => {}
            },
        }
        is_fresh = false;
    }
}

async fn serve(run: &mut Run, agent: &Agent, servers: &crate::tools::Connections) {
    match run.need() {
        Need::Decision(request) => run.decided(agent.decider.decide(request).await),
        Need::Text(assignment) => run.written(agent.writer.write(assignment).await),
        Need::Execution(action, call) => run.observed(action.execute(call, servers).await),
        Need::Consent(_) | Need::Nothing(_) => {}
    }
}

fn recorded<'a>(mut opened: Opened<'a>, budgets: Budgets, recorder: &mut Recorder<'_>) -> Result<Opened<'a>, Error> {
    opened.notices.drain(..).try_for_each(|message| recorder.record(Event::Notice { message }))?;
    let servers = std::mem::take(&mut opened.inventory);
    recorder.record(Event::Setup { servers, catalog: serde_json::json!(opened.catalog), budgets })?;
    Ok(opened)
}
