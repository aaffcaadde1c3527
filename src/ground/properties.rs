//! A true answer passes in any spelling, and never with another scale, sign or unit.

use bigdecimal::BigDecimal;
use fastrand::Rng;

use super::Evidence;

/// The spellings of each unit, with `#` for the number.
const UNITS: [&[&str]; 6] = [
    &["# EUR", "€#", "# euros", "EUR #", "# €"],
    &["$#", "# USD", "# dollars", "US$#"],
    &["£#", "# GBP"],
    &["# kg", "# kilograms"],
    &["# g", "# grams"],
    &["# km", "# kilometres"],
];

#[derive(Clone, Copy, Debug)]
struct Fact {
    /// Four digits that do not end in 0, of which one is a decimal.
    tenths: i64,
    /// In steps of a thousand.
    scale: usize,
    is_negative: bool,
    unit: usize,
}

fn spell(fact: Fact, random: &mut Rng) -> String {
    let named = random.usize(..=fact.scale);
    let digits = BigDecimal::new(fact.tenths.into(), 1 - 3 * (fact.scale - named) as i64).to_plain_string();
    let (group, mark) = [("", "."), (",", "."), (".", ","), ("'", "."), ("\u{202f}", ",")][random.usize(..5)];
    let (whole, fraction) =
        digits.split_once('.').map_or((&*digits, String::new()), |(a, b)| (a, format!("{mark}{b}")));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(|it| str::from_utf8(it).unwrap()).collect();
    // 211.200 alone may be a decimal.
    let fraction = if groups.len() == 2 && fraction.is_empty() { format!("{mark}00") } else { fraction };
    let word = [["", ""], [" thousand", " Tsd"], [" million", " Mio"], [" billion", " bn"]][named][random.usize(..2)];
    let amount =
        random.choice(UNITS[fact.unit]).unwrap().replace('#', &format!("{}{fraction}{word}", groups.join(group)));
    if fact.is_negative { format!("{}{amount}", random.choice(["-", "−"]).unwrap()) } else { amount }
}

#[test]
fn a_figure_keeps_its_meaning() {
    let mut random = Rng::with_seed(14);
    for _ in 0..1_500 {
        let tenths = random.i64(100..999) * 10 + random.i64(1..10);
        let fact =
            Fact { tenths, scale: random.usize(..4), is_negative: random.bool(), unit: random.usize(..UNITS.len()) };
        let given = random
            .choice(["The total is #.", "Total: #", "| Item | Sum |\n| Total | # |"])
            .unwrap()
            .replace('#', &spell(fact, &mut random));
        let evidence = Evidence::from_texts([&*given]);
        let right = format!("It is {}.", spell(fact, &mut random));
        assert_eq!(evidence.check_text(&right).err(), None, "{right} on {given}");
        for changed in [
            Fact { scale: (fact.scale + random.usize(1..4)) % 4, ..fact },
            Fact { is_negative: !fact.is_negative, ..fact },
            Fact { unit: (fact.unit + random.usize(1..UNITS.len())) % UNITS.len(), ..fact },
        ] {
            let wrong = format!("It is {}.", spell(changed, &mut random));
            assert!(evidence.check_text(&wrong).is_err(), "{wrong} passed on {given}");
        }
    }
}
