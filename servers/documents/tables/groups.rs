//! Finds totals that no word gives away, as a pivot table's are: each adds up the rows right above or below it, and
//! together they leave no row over.

/// By column, a row's figures.
pub(super) type Values = Vec<f64>;

/// Among smaller figures such a pattern is often chance.
const LEAST: f64 = 10.0;

pub(super) fn adds_up(total: &Values, sum: &Values) -> bool {
    total.iter().any(|value| value.abs() >= LEAST) && total.iter().zip(sum).all(|(a, b)| (a - b).abs() < 0.005)
}

fn add(sum: &mut Values, row: &Values) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
}

pub(super) fn sum(rows: &[Values]) -> Values {
    let mut sum = vec![0.0; rows.first().map_or(0, Vec::len)];
    rows.iter().for_each(|row| add(&mut sum, row));
    sum
}

/// The places of the totals among `rows`, if there are several and `least` of them add up more than one row.
pub(super) fn totals(rows: &[Values], least: usize) -> Option<Vec<usize>> {
    let holds = |(totals, several): &(Vec<usize>, usize)| totals.len() >= 2 && *several >= least;
    closing(rows).filter(holds).or_else(|| opening(rows).filter(holds)).map(|(totals, _)| totals)
}

/// A total may also add up earlier totals, as a half-year does its quarters.
fn closing(rows: &[Values]) -> Option<(Vec<usize>, usize)> {
    let zero = vec![0.0; rows.first()?.len()];
    let (mut totals, mut several, mut run, mut count) = (Vec::new(), 0, zero.clone(), 0);
    let mut higher = [zero.clone(), zero.clone()];
    for (at, row) in rows.iter().enumerate() {
        if count == 0 && higher.iter().any(|sum| adds_up(row, sum)) {
            higher[0].fill(0.0);
        } else if count > 1 && adds_up(row, &run) {
            higher.iter_mut().for_each(|sum| add(sum, row));
            (several, run, count) = (several + 1, zero.clone(), 0);
        } else {
            add(&mut run, row);
            count += 1;
            continue;
        }
        totals.push(at);
    }
    (count == 0).then_some((totals, several))
}

fn opening(rows: &[Values]) -> Option<(Vec<usize>, usize)> {
    let (mut totals, mut several, mut head) = (Vec::new(), 0, 0);
    while let Some(total) = rows.get(head) {
        let mut sum = vec![0.0; total.len()];
        let reaches = |row: &Values| {
            add(&mut sum, row);
            adds_up(total, &sum)
        };
        let count = rows[head + 1..].iter().position(reaches)? + 1;
        totals.push(head);
        (several, head) = (several + usize::from(count > 1), head + 1 + count);
    }
    Some((totals, several))
}
