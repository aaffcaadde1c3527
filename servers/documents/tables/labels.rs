//! What a row's label says about whether it is a total.

use crate::text::{fold, tokens};

const TOTALS: &str = "total totals sum overall altogether net gross netto brutto gesamt ergebnis insgesamt totale totales \
                      totaal totalt somme suma soma somma summa razem celkem osszesen toplam yhteensa итого всего итог \
                      合計 合计 总计 小計 小计 합계";
/// No firm or product is called so.
const SURE_TOTALS: &str = "subtotal subtotals summe zwischensumme gesamtsumme gesamtergebnis gesamtbetrag subtotaal";
/// Words that only qualify those.
const QUALIFIERS: &str = "grand sub sous general all in of the amount due";
/// These begin a row that is a part of the one above.
const PARTS: &str = "thereof hereof whereof davon darunter dont waarvan";
const STATISTICS: &str = "average avg mean median count min max minimum maximum std dev stdev standard deviation variance \
                          durchschnitt mittelwert moyenne promedio";
const BALANCES: &str = "balance saldo solde";
const SURE_BALANCES: &str = "anfangssaldo endsaldo schlusssaldo tagessaldo kontostand ubertrag anfangsbestand endbestand \
                             beginsaldo eindsaldo";
const BALANCE_QUALIFIERS: &str = "opening closing beginning ending starting previous prior final initial daily due brought \
                                  carried forward b c f fwd as at on of am vom per alter neuer inicial anterior do del al \
                                  ancien nouveau au du";
const MAX_BYTES: usize = 120;

/// From the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    Missing,
    Other,
    Statistic,
    /// As in "Total costs" and "Total Energies".
    HasWord,
    /// Nothing but "Total".
    IsWord,
    Sure,
}

impl Label {
    pub(super) fn of(text: &str) -> Self {
        if text.len() > MAX_BYTES {
            return Self::Other;
        }
        let text = fold(text);
        let words: Vec<_> = tokens(&text).iter().filter(|token| !token.is_digits()).map(|token| token.text).collect();
        let among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
        let has = |list: &str| words.iter().any(|word| among(list, word));
        let only = |words: &[&str], lists: &[&str]| words.iter().all(|word| lists.iter().any(|list| among(list, word)));
        match words.as_slice() {
            [] if text.is_empty() => Self::Missing,
            [] => Self::Other,
            ["brought" | "carried", "forward", ..] | ["grand" | "sub" | "sous", "total", ..] | ["of", "which", ..] => {
                Self::Sure
            }
            [first, ..] if among(PARTS, first) || has(SURE_TOTALS) || has(SURE_BALANCES) => Self::Sure,
            // "Balance transfer" and "New Balance" are payments.
            [first, second, ..]
                if among(BALANCES, first) != among(BALANCES, second)
                    && only(&[first, second], &[BALANCES, BALANCE_QUALIFIERS]) =>
            {
                Self::Sure
            }
            ["all"] => Self::IsWord,
            _ if (has(TOTALS) || has(BALANCES)) && only(&words, &[TOTALS, BALANCES, QUALIFIERS]) => Self::IsWord,
            // In the middle of a label, the word is part of a name.
            [first, .., last] if *first == "all" || [first, last].iter().any(|it| only(&[it], &[TOTALS, BALANCES])) => {
                Self::HasWord
            }
            _ if only(&words, &[STATISTICS]) => Self::Statistic,
            _ => Self::Other,
        }
    }
}
