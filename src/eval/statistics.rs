//! The few statistics that a small suite can bear.

/// A difference that chance would give this often is noise.
pub(crate) const NOISE: f64 = 0.05;

/// Wilson's 95% interval for a share of `count` cases.
pub(super) fn interval(share: f64, count: usize) -> [f64; 2] {
    const Z: f64 = 1.959_964;
    let n = count.max(1) as f64;
    let pull = Z * Z / n;
    let half = Z * (share * (1.0 - share) / n + pull / (4.0 * n)).sqrt();
    [-half, half].map(|side| ((share + pull / 2.0 + side) / (1.0 + pull)).clamp(0.0, 1.0))
}

/// The two-sided exact sign test, which for single runs is McNemar's.
pub(crate) fn sign_test(wins: usize, losses: usize) -> f64 {
    let n = (wins + losses) as f64;
    // In logarithms, since 2 to the power of a large suite overflows.
    let mut log_term = -n * 2f64.ln();
    let mut tail = 0.0;
    for k in 0..=wins.min(losses) {
        tail += log_term.exp();
        log_term += ((n - k as f64) / (k as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

/// What a sign test's result means, as a sentence.
pub(super) fn reading(p: f64) -> String {
    let figure = if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") };
    format!("The difference is {} noise ({figure}).", if p < NOISE { "more than" } else { "within" })
}

pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// By nearest rank.
pub(super) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_match_their_tables() {
        let [low, high] = interval(0.8, 40);
        assert!((low - 0.6524).abs() < 1e-4 && (high - 0.8950).abs() < 1e-4, "{low} {high}");
        assert!((sign_test(9, 1) - 22.0 / 1024.0).abs() < 1e-12);
        assert_eq!((sign_test(0, 0), sign_test(3, 3)), (1.0, 1.0));
        assert!((0.04..0.06).contains(&sign_test(5_100, 4_900)));
        assert_eq!(quantile([3.0, 1.0, 2.0], 0.5), Some(2.0));
    }
}
