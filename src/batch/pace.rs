//! Whether the next of many jobs may start.

/// After this many errors in a row, the fault is not the jobs'.
const MAX_ERRORS_IN_A_ROW: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Halt {
    Interrupted,
    Cap,
    UnknownCost,
    Errors,
}

/// How many jobs run at once, and the most that all of them may cost.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub(crate) jobs: usize,
    pub(crate) cap: Option<f64>,
}

pub(crate) struct Pace {
    cap: Option<f64>,
    /// Unknown once a provider has reported no tokens.
    spent: Option<f64>,
    dearest: Option<f64>,
    errors: usize,
}

impl Pace {
    /// `finished` has the cost of each job that an earlier command finished.
    pub(crate) fn new(cap: Option<f64>, spent: Option<f64>, finished: impl Iterator<Item = f64>) -> Self {
        Self { cap, spent, dearest: finished.reduce(f64::max), errors: 0 }
    }

    /// Why no job may start beside those that are `running`.
    pub(crate) fn halt(&self, running: usize) -> Option<Halt> {
        // Each job in progress may cost as much as the dearest so far. Until one is known, only one runs.
        let unknown = if running == 0 { 0.0 } else { f64::INFINITY };
        let promised = self.dearest.map_or(unknown, |cost| cost * (running + 1) as f64);
        match (self.cap, self.spent) {
            _ if self.errors >= MAX_ERRORS_IN_A_ROW => Some(Halt::Errors),
            (Some(_), None) => Some(Halt::UnknownCost),
            (Some(cap), Some(spent)) if spent >= cap || spent + promised > cap => Some(Halt::Cap),
            _ => None,
        }
    }

    pub(crate) fn spend(&mut self, cost: Option<f64>) {
        self.spent = self.spent.zip(cost).map(|(spent, cost)| spent + cost);
    }

    /// A job has ended without an error. It has a `cost` if it is finished.
    pub(crate) fn passed(&mut self, cost: Option<f64>) {
        (self.dearest, self.errors) = (self.dearest.into_iter().chain(cost).reduce(f64::max), 0);
    }

    /// A job has failed that had not failed before.
    pub(crate) fn failed(&mut self) {
        self.errors += 1;
    }
}
