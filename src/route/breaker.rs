//! Spares every turn the wait for a decider that is down.

use std::time::Duration;

use tokio::time::Instant;

const FAILURES_IN_A_ROW: u32 = 3;
const REST: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct Breaker {
    failures: u32,
    rests_until: Option<Instant>,
}

impl Breaker {
    /// After each rest one request goes through, to see whether the decider is back.
    pub(crate) fn admits(&mut self, now: Instant) -> bool {
        match &mut self.rests_until {
            Some(until) if now < *until => return false,
            Some(until) => *until = now + REST,
            None => {}
        }
        true
    }

    pub(crate) fn record(&mut self, succeeded: bool, now: Instant) {
        self.failures = if succeeded { 0 } else { self.failures.saturating_add(1) };
        self.rests_until = (self.failures >= FAILURES_IN_A_ROW).then(|| now + REST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_opens_at_the_third_failure_tries_once_after_a_rest_and_closes_on_a_success() {
        let (mut breaker, now) = (Breaker::default(), Instant::now());
        for _ in 0..FAILURES_IN_A_ROW {
            assert!(breaker.admits(now));
            breaker.record(false, now);
        }
        assert!(!breaker.admits(now + REST / 2));
        assert!(breaker.admits(now + REST) && !breaker.admits(now + REST));
        breaker.record(true, now + REST);
        assert!(breaker.admits(now + REST));
    }
}
