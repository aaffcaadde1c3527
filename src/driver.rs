//! Serves a run's needs: the only place where the loop meets models, servers, people and the clock.

use std::pin::{Pin, pin};

use tokio::time::{Instant, Sleep};

use crate::catalog::{Menu, Risk};
use crate::error::fault;
use crate::run::{Budgets, Need, Outcome, Run};
use crate::toolbox::Opened;
use crate::trace::{Event, Recorder, Resume, Start};
use crate::{Agent, Error};

/// Whatever ends this future, the run stays in `kept` with the need that was being served.
pub(crate) async fn drive(
    agent: &Agent,
    start: &Start,
    kept: &mut Option<Run>,
    resume: Option<Resume>,
    recorder: &mut Recorder<'_>,
) -> Result<Outcome, Error> {
    let Agent { decider, writer, person, shadow, .. } = agent;
    let budgets = Budgets { decider: decider.budget(), writer: writer.budget(), options: decider.option_limit() };
    let opened = agent.toolbox.open().await?;
    opened.check_recipes()?;
    agent.toolbox.check_denials(&opened)?;
    kept.iter_mut().flat_map(Run::take_events).try_for_each(|event| recorder.record(event))?;
    resume.iter().try_for_each(|resume| recorder.record(Event::Resume(resume.clone())))?;
    let Opened { servers, mut revision, catalog, menu, .. } = recorded(opened, budgets, recorder)?;
    let run = match resume {
        None => kept.insert(Run::new(start, catalog, menu, budgets)),
        Some(resume) => {
            let run = kept.get_or_insert_with(|| Run::new(start, catalog.clone(), Menu::default(), budgets));
            run.resumed(&resume, catalog, menu, budgets);
            run
        }
    };
    decider.prepare().await.map_err(|error| fault!("the decider is not ready: {error}"))?;
    writer.prepare().await.map_err(|error| fault!("the writer is not ready: {error}"))?;
    let mut deadline = pin!(tokio::time::sleep(run.limits.timeout()));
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
            Need::Consent(held) => {
                if person.is_some() {
                    recorder.record(Event::Asking(held.call.clone()))?;
                }
                let asking = futures::future::OptionFuture::from(person.as_ref().map(|it| it.consents(held)));
                let answer = off_the_clock(deadline.as_mut(), asking).await;
                run.consented(answer.flatten());
            }
            need => {
                if matches!(need, Need::Execution(action, _) if action.recipe.risk != Risk::Read) {
                    // Even after a power cut, the trace must show that this write may have gone out.
                    recorder.sync()?;
                }
                let candidate = shadow.as_ref().and_then(|shadow| Some((shadow, shadow.request(run)?)));
                tokio::select! {
                    biased;
                    () = &mut deadline => return Ok(run.expiry()),
                    () = serve(run, agent, servers) => {}
                }
                if let Some((shadow, request)) = candidate {
                    let own = run.take_events();
                    own.iter().try_for_each(|event| recorder.record(event.clone()))?;
                    recorder.record(off_the_clock(deadline.as_mut(), shadow.ask(&**decider, request, &own)).await)?;
                }
            }
        }
        is_fresh = false;
    }
}

/// The time that a person or a shadow takes is not the run's.
async fn off_the_clock<T>(deadline: Pin<&mut Sleep>, work: impl Future<Output = T>) -> T {
    let began = Instant::now();
    let result = work.await;
    let later = deadline.deadline() + began.elapsed();
    deadline.reset(later);
    result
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
