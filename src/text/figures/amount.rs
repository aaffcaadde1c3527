//! A text that is one figure and nothing else, as a table's cell is.

use bigdecimal::BigDecimal;

use super::digits::Digits;
use super::marks::{Marks, Reader, Sign};
use super::times_ten_to;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Amount<'a> {
    pub(crate) digits: Digits<'a>,
    pub(crate) marks: Marks,
    /// The unit as it is written.
    pub(crate) unit: &'a str,
}

impl<'a> Amount<'a> {
    pub(crate) fn of(text: &'a str) -> Option<Self> {
        let start = text.bytes().position(|byte| byte.is_ascii_digit())?;
        let end = text.bytes().rposition(|byte| byte.is_ascii_digit())? + 1;
        let has_bare_point = text[..start].strip_suffix('.').is_some_and(|rest| !rest.ends_with(char::is_alphabetic));
        let start = start - usize::from(has_bare_point);
        let digits = Digits(&text[start..end]);
        digits.make_sense().then_some(())?;
        if (start, end) == (0, text.len()) {
            return Some(Self { digits, marks: Marks::default(), unit: "" });
        }
        // An apostrophe keeps a spreadsheet from taking a minus for a formula.
        let before = text[..start].strip_prefix('\'').unwrap_or(&text[..start]);
        let Reader { before, after, marks, unit, .. } = Reader::read(before, &text[end..], true);
        (before.trim().is_empty() && after.trim().is_empty()).then_some(Self { digits, marks, unit })
    }

    /// With its sign and scale. A debit counts as negative.
    pub(crate) fn value(&self, mark: char) -> Option<BigDecimal> {
        let size = times_ten_to(self.digits.value(mark)?, self.marks.scale);
        Some(if self.is_negative() { -size } else { size })
    }

    pub(crate) fn is_negative(&self) -> bool {
        matches!(self.marks.sign, Sign::Minus | Sign::Brackets | Sign::Debit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_in_any_spelling_that_has_one_reading() {
        for (cells, expected) in [
            ("1234.50|1,234.50|1.234,50|1 234,50 €|$1,234.50|CHF 1'234.50|Fr. 1’234.50|+1234,50 EUR", "1234.50"),
            ("-12.5|(12.5)|12.5-|-$12.5|€ -12,5|−12,5|EUR -12.5|-12.5 EUR|(12.5 USD)|$(12.5)|(12.5)%", "-12.5"),
            ("'-12.5|- 12,5 kr.|12.5 DR|12,5- €|EUR-12.5|-12.5 kg", "-12.5"),
            ("12,34,567|1.234.567|1.234567E+06|1,234567e+6", "1234567"),
            ("1.2E+03|1,200e+3|1.2k|1,2 Tsd. €", "1200"),
            ("$1.2m|1.2 million|1,2 Mio. EUR|1.2M €", "1200000"),
            ("0,125|.125|$.125|1.25E-01|0.125 m", "0.125"),
            ("12,-|12,-- €|CHF 12.–|12 CR|12 m²|12 per cent", "12"),
        ] {
            for cell in cells.split('|') {
                let amount = Amount::of(cell).unwrap_or_else(|| panic!("{cell}"));
                let value = amount.value(amount.digits.mark().unwrap_or('.')).unwrap();
                assert_eq!(value.to_plain_string(), expected, "{cell}");
            }
        }
        assert!(Amount::of("1,234").is_some_and(|it| it.digits.mark().is_none() && it.digits.depends_on_mark()));
        for cell in "INV-12|SKU12|2031-04-23|23.04.2031|12 boxes|1.2.3|12:30|n/a|12E4|(12|ca. 40|10-20|--5".split('|') {
            assert!(Amount::of(cell).is_none(), "{cell}");
        }
    }
}
