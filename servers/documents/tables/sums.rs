//! Running sums of a table's columns, and how well a row's figures match them.

/// By column, a row's figure and half a step of its last decimal.
pub(super) type Figures = Vec<Option<(f64, f64)>>;

/// By column, the sum of the rows so far, and how far rounding may have moved it.
#[derive(Clone)]
pub(super) struct Sums {
    pub(super) rows: usize,
    pub(super) columns: Vec<(f64, f64)>,
}

/// How well a row's figures add up some other rows.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) struct Fit {
    pub(super) in_every_column: bool,
    pub(super) columns: usize,
    pub(super) rows: usize,
}

impl Sums {
    pub(super) fn add(&mut self, figures: &Figures) {
        self.rows += 1;
        for (sum, figure) in self.columns.iter_mut().zip(figures) {
            let (value, slack) = figure.unwrap_or_default();
            *sum = (sum.0 + value, sum.1 + slack);
        }
    }

    /// How `figures` fit the rows between `earlier` and this. Only a labelled row may be off by rounding.
    pub(super) fn fit(&self, earlier: &Self, figures: &Figures, may_round: bool) -> Fit {
        let (mut columns, mut in_every_column) = (0, true);
        for ((now, then), figure) in self.columns.iter().zip(&earlier.columns).zip(figures) {
            let Some((value, slack)) = figure.filter(|(value, _)| *value != 0.0) else { continue };
            let slack = if may_round { (slack + now.1 - then.1).min(value.abs() / 100.0) } else { 0.0 };
            let adds_up = (now.0 - then.0 - value).abs() <= slack + 1e-11 * (now.0.abs() + value.abs());
            (columns, in_every_column) = (columns + usize::from(adds_up), in_every_column && adds_up);
        }
        if columns == 0 { Fit::default() } else { Fit { in_every_column, columns, rows: self.rows - earlier.rows } }
    }
}
