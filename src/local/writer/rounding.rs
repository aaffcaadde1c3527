//! A small model shortens a result by copying its first digits. Rounding is arithmetic, so code does it.

use bigdecimal::{BigDecimal, RoundingMode};

use crate::text::figures::{self, Unit};

/// `answer` with each decimal that is a figure of `result` cut short rounded instead. One that stands in `given` as a
/// figure of its own stays.
pub(super) fn mended(answer: &str, result: &str, given: &str) -> String {
    let readings = |text| figures::find(text).into_iter().flat_map(|figure| figure.readings).collect::<Vec<_>>();
    let (results, known, mut answer_so_far) = (readings(result), readings(given), answer.to_owned());
    for figure in figures::find(answer).iter().rev() {
        let Ok(written) = answer[figure.span.clone()].replace(',', "").parse::<BigDecimal>() else { continue };
        let places = written.fractional_digit_count();
        if places < 1 || !figure.readings.contains(&written) || known.contains(&written) {
            continue;
        }
        let factors: &[u8] = if figure.marks.unit == Some(Unit::PERCENT) { &[1, 100] } else { &[1] };
        let values = results.iter().flat_map(|value| factors.iter().map(move |factor| value * factor));
        let sources: Vec<_> = values.filter(|it| it.with_scale_round(places, RoundingMode::Down) == written).collect();
        if let [value] = sources.as_slice()
            && let rounded = value.with_scale_round(places, RoundingMode::HalfUp)
            && rounded != written
        {
            answer_so_far.replace_range(figure.span.clone(), &rounded.to_plain_string());
        }
    }
    answer_so_far
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_that_was_cut_short_is_rounded_and_nothing_else_changes() {
        for (answer, result, expected) in [
            ("It is 7.66 kg.", "7.6666666667 (rounded)", "It is 7.67 kg."),
            ("It fell by -19.9%.", "-0.19987 (rounded)", "It fell by -20.0%."),
            ("It is 7.33 kg.", "7.3333333333 (rounded)", "It is 7.33 kg."),
            ("It is 7.65 or 7.", "7.6666666667 (rounded)", "It is 7.65 or 7."),
            ("It was 4.5.", "4.58", "It was 4.5."),
        ] {
            assert_eq!(mended(answer, result, "The fee was 4.5 then."), expected);
        }
    }
}
