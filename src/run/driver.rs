//! Serves a run's needs: the only place where the loop meets models, servers and the clock.

use super::{Need, Outcome, Run};
use crate::tools::Connections;
use crate::trace::Recorder;
use crate::{Decider, Error, Writer};

pub(crate) async fn drive(
    mut run: Run,
    decider: &dyn Decider,
    writer: &dyn Writer,
    servers: &Connections,
    recorder: &mut Recorder<'_>,
) -> Result<Outcome, Error> {
    let mut deadline = std::pin::pin!(tokio::time::sleep(run.limits.timeout()));
    loop {
        // Each event reaches the trace before the next effect, and without a trace there is none.
        run.take_events().into_iter().try_for_each(|event| recorder.record(event))?;
        if let Need::Nothing(outcome) = run.need() {
            return Ok(outcome.clone());
        }
        let serve = async {
            match run.need() {
                Need::Decision(request) => run.decided(decider.decide(request).await),
                Need::Text(assignment) => run.written(writer.write(assignment).await),
                Need::Execution(call) => run.observed(servers.call(call).await),
                Need::Nothing(_) => {}
            }
        };
        tokio::select! {
            biased;
            () = &mut deadline => run.expired(),
            () = serve => {}
        }
    }
}
