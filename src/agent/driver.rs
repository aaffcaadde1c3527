//! Serves a run's needs: the only place where the loop meets models, servers, people and the clock.

use std::pin::{Pin, pin};
use std::time::Duration;

use tokio::time::{Instant, Sleep};

use super::toolbox::Opened;
use super::{Caller, Parts};
use crate::base::error::fault;
use crate::catalog::{Menu, Risk};
use crate::record::{Budgets, Event, Outcome, Resume, Start};
use crate::run::{Need, Run};
use crate::tools::{Asker, Connections};
use crate::trace::Recorder;
use crate::{Error, Limits, Person};

/// A longer wait for the models gets a record, so that it does not count as the first decision's time.
const NOTABLE_WAIT: Duration = Duration::from_millis(200);

pub(super) struct Driver<'a> {
    pub(super) agent: &'a Parts,
    pub(super) person: Option<&'a dyn Person>,
    pub(super) recorder: &'a mut Recorder,
}

impl Driver<'_> {
    /// Whatever ends this future, the run stays in `kept` with the need that was being served.
    pub(super) async fn drive(
        &mut self,
        start: &Start,
        kept: &mut Option<Run>,
        resume: Option<Resume>,
    ) -> Result<Outcome, Error> {
        let Parts { decider, writer, toolbox, .. } = self.agent;
        let budgets = Budgets {
            decider: decider.budget(),
            writer: writer.budget(),
            at_once: writer.at_once(),
            options: decider.option_limit(),
            withhold: decider.withhold(),
        };
        let mut opened = toolbox.open_checked().await?;
        if let Some(run) = kept {
            self.record_all(run.take_events())?;
        }
        self.record_all(resume.clone().map(Event::Resume))?;
        self.record_setup(&mut opened, budgets.clone())?;
        let Opened { servers, revision, catalog, menu, .. } = opened;
        let (run, limits) = match resume {
            None => (kept.insert(Run::new(start, catalog, menu, budgets)), start.limits),
            Some(resume) => {
                let run =
                    kept.get_or_insert_with(|| Run::new(start, catalog.clone(), Menu::default(), budgets.clone()));
                run.resumed(&resume, catalog, menu, budgets);
                (run, resume.limits)
            }
        };
        self.prepare_models().await?;
        self.serve(run, servers, revision, limits).await
    }

    async fn prepare_models(&mut self) -> Result<(), Error> {
        let began = Instant::now();
        self.agent.decider.prepare().await.map_err(|error| fault!(Model, "the decider is not ready: {error}"))?;
        self.agent.writer.prepare().await.map_err(|error| fault!(Model, "the writer is not ready: {error}"))?;
        if began.elapsed() < NOTABLE_WAIT {
            return Ok(());
        }
        self.recorder
            .record(Event::notice(format!("the models were ready after {:.1} s", began.elapsed().as_secs_f64())))
    }

    async fn serve(
        &mut self,
        run: &mut Run,
        servers: &Connections,
        mut revision: usize,
        limits: Limits,
    ) -> Result<Outcome, Error> {
        let Parts { decider, toolbox, shadow, .. } = self.agent;
        let (mut deadline, mut is_fresh) = (pin!(tokio::time::sleep(limits.timeout())), true);
        loop {
            // Each event reaches the trace before the next effect, and without a trace there is none.
            self.record_all(run.take_events())?;
            match run.need() {
                Need::Nothing(outcome) => return Ok(outcome.clone()),
                // Once between needs, so that a server that announces without end cannot hold the run.
                _ if !is_fresh && servers.revision() != revision => {
                    let mut opened = toolbox.open().await?;
                    (revision, is_fresh) = (opened.revision, true);
                    if !run.knows(&opened.menu) {
                        self.record_setup(&mut opened, run.budgets())?;
                        run.relisted(opened.catalog, opened.menu);
                    }
                    continue;
                }
                Need::Consent(held) => {
                    let mut answer = None;
                    if let Some(person) = self.person {
                        self.recorder.record(Event::Asking(held.call.clone()))?;
                        answer = off_the_clock(deadline.as_mut(), person.consents(held)).await;
                    }
                    run.consented(answer);
                }
                Need::Notes(_) if !limits.times_reading() => {
                    off_the_clock(deadline.as_mut(), fetch(run, self.agent, servers, None)).await;
                }
                need => {
                    self.record_all(run.next_of_set().cloned().map(Event::Sending))?;
                    if matches!(need, Need::Execution(action, _) if action.recipe.risk != Risk::Read) {
                        // Even after a power cut, the trace must show that this write may have gone out.
                        self.recorder.sync()?;
                    }
                    let candidate = shadow.as_ref().and_then(|shadow| Some((shadow, shadow.request(run)?)));
                    if !self.fetch_in_time(run, servers, deadline.as_mut()).await? {
                        return Ok(run.expiry());
                    }
                    if let Some((shadow, request)) = candidate {
                        let own = run.take_events();
                        self.record_all(own.clone())?;
                        let asked = off_the_clock(deadline.as_mut(), shadow.ask(&**decider, request, &own)).await;
                        self.recorder.record(asked)?;
                    }
                }
            }
            is_fresh = false;
        }
    }

    /// Serves one need, and meanwhile a server's questions. It gives whether the time sufficed.
    async fn fetch_in_time(
        &mut self,
        run: &mut Run,
        servers: &Connections,
        mut deadline: Pin<&mut Sleep>,
    ) -> Result<bool, Error> {
        let (asker, mut questions) = tokio::sync::mpsc::unbounded_channel();
        let mut fetching = pin!(fetch(run, self.agent, servers, self.person.map(|_| &asker)));
        loop {
            let (inquiry, back) = tokio::select! {
                biased;
                () = &mut deadline => return Ok(false),
                () = &mut fetching => return Ok(true),
                Some(asked) = questions.recv() => asked,
            };
            let Some(person) = self.person else { continue };
            let answer = off_the_clock(deadline.as_mut(), person.answers(&inquiry)).await;
            let fate = if answer.is_some() { "answered" } else { "declined" };
            self.recorder.record_in_flight(Event::notice(format!(
                "you {fate} a question of the server `{}`: {}",
                inquiry.server, inquiry.message
            )))?;
            let _ = back.send(answer);
        }
    }

    fn record_setup(&mut self, opened: &mut Opened<'_>, budgets: Budgets) -> Result<(), Error> {
        self.record_all(opened.notices.drain(..).map(|(message, reason)| Event::Notice { message, reason }))?;
        let servers = std::mem::take(&mut opened.inventory);
        self.recorder.record(Event::Setup { servers, catalog: opened.recorded.clone(), budgets })
    }

    fn record_all(&mut self, events: impl IntoIterator<Item = Event>) -> Result<(), Error> {
        events.into_iter().try_for_each(|event| self.recorder.record(event))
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

async fn fetch(run: &mut Run, agent: &Parts, servers: &Connections, asker: Option<&Asker>) {
    match run.need() {
        Need::Decision(request) => run.decided(agent.decider.decide(request).await),
        Need::Text(assignment) => run.written(agent.writer.write(assignment).await),
        Need::Notes(assignments) => {
            for draft in futures::future::join_all(assignments.iter().map(|it| agent.writer.write(it))).await {
                run.written(draft);
            }
        }
        Need::Execution(action, call) => {
            let output = Caller { servers, asker, lists: run.lists() }.execute(action, call).await;
            run.observed(output);
        }
        Need::Consent(_) | Need::Nothing(_) => {}
    }
}
