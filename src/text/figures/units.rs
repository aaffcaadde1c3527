//! Currencies, measures and scales, each in the spellings that people use.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::fold;

/// Codes count only in capitals, since many are words.
const CODES: &str = "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP GHS HKD HUF IDR ILS INR ISK JPY KES \
                     KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RON RSD RUB SAR SEK SGD THB TRY TWD \
                     UAH USD VND XAF XOF ZAR BTC ETH";
/// Each row is a unit's name and its other spellings, folded.
const CURRENCIES: &str = "EUR € eur euro euros; USD $ us$ usd dollar dollars; GBP £ gbp sterling; CHF chf fr sfr franken; \
                          JPY ¥ 円 yen; CNY 元 yuan rmb; INR ₹ rs rupee rupees; RUB ₽ руб; KRW ₩; TRY ₺; ILS ₪; UAH ₴; \
                          THB ฿; VND ₫; NGN ₦; PHP ₱; PLN zł; CZK kc; BRL r$; CAD c$ ca$; AUD a$ au$; NZD nz$; \
                          HKD hk$; SGD s$; MXN mx$; kr kr kronor kroner";
const MEASURES: &str = "% % percent prozent pourcent procent percento porciento porcento pct percentage pp prozentpunkte; ‰ ‰; \
                        mg mg milligram milligrams; g g gram grams gramm; kg kg kilo kilos kilogram kilograms kilogramm; \
                        t t tonne tonnes tonnen; lb lb lbs; pound pound pounds; cent cent cents; oz oz ounce ounces; \
                        mm mm millimetre millimetres millimeter millimeters; \
                        cm cm centimetre centimetres centimeter centimeters; m m metre metres meter meters; \
                        km km kilometre kilometres kilometer kilometers; mi mi mile miles; ft ft foot feet; m2 m2 sqm qm; \
                        m3 m3; ml ml millilitre millilitres milliliter milliliters; l l litre litres liter liters; \
                        ms ms; s s sec secs second seconds sekunden; min min mins minute minutes minuten minutos; \
                        h h hr hrs hour hours std stunde stunden heure heures hora horas; \
                        day day days tag tage tagen jour jours dia dias; week week weeks woche wochen semaine semaines semana semanas settimana settimane; \
                        month month months monat monate monaten mois mes meses; year year years jahr jahre jahren ans anos; \
                        kW kw; kWh kwh; MWh mwh; kB kb; MB mb; GB gb; TB tb; °C °c; °F °f; pcs pcs pc stk stuck";
/// Each row is a power of ten and its spellings.
const SCALES: &str = "2 hundred; 3 k thousand thousands tsd tausend; 5 lakh lakhs; 7 crore crores; \
                      6 million millions mn mio mln millionen millones milhoes milioni miljoen; \
                      9 billion billions bn mrd milliarde milliarden milliard milliards; 12 trillion trillions tn";

const SIZES: [&str; 6] = [
    "1ms 1000s 60000min 3600000h 86400000day 604800000week",
    "1month 12year",
    "1mg 1000g 1000000kg 1000000000t",
    "1mm 10cm 1000m 1000000km",
    "1ml 1000l",
    "1kWh 1000MWh",
];
/// The first of each row is what its sign is read as.
const SHARED_SIGNS: [&str; 4] =
    ["pound GBP lb", "USD CAD AUD NZD HKD SGD MXN ARS CLP COP TWD", "kr SEK NOK DKK ISK", "JPY CNY"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Unit {
    /// The same for all of its spellings.
    pub(crate) name: &'static str,
    pub(crate) is_currency: bool,
}

fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = table.split(';').filter_map(|row| row.trim().split_once(' '));
    rows.flat_map(|(name, spellings)| spellings.split_whitespace().map(move |spelling| (spelling, name)))
}

static UNITS: LazyLock<HashMap<&str, Unit>> = LazyLock::new(|| {
    let currencies = rows(CURRENCIES).chain(CODES.split_whitespace().map(|code| (code, code)));
    let currencies = currencies.map(|(spelling, name)| (spelling, Unit { name, is_currency: true }));
    rows(MEASURES).map(|(spelling, name)| (spelling, Unit { name, is_currency: false })).chain(currencies).collect()
});
static POWERS: LazyLock<HashMap<&str, u32>> =
    LazyLock::new(|| rows(SCALES).filter_map(|(spelling, power)| Some((spelling, power.parse().ok()?))).collect());

impl Unit {
    pub(crate) const PERCENT: Self = Self { name: "%", is_currency: false };

    pub(crate) fn of(written: &str) -> Option<Self> {
        let written = written.trim_end_matches('.');
        UNITS.get(written).or_else(|| UNITS.get(&*fold(written))).copied()
    }

    /// Its kind of quantity, and how many of the smallest unit of that kind it is.
    pub(crate) fn size(self) -> Option<(usize, u64)> {
        let size = |row: &&str| row.split(' ').find_map(|it| it.strip_suffix(self.name)?.parse().ok());
        SIZES.iter().enumerate().find_map(|(kind, row)| Some((kind, size(row)?)))
    }

    /// Whether it may stand for `other`, as a bare `$` does for any dollar.
    pub(crate) fn may_be(self, other: Self) -> bool {
        let shares = |row: &&str| row.split(' ').next() == Some(self.name) && row.split(' ').any(|it| it == other.name);
        self == other || SHARED_SIGNS.iter().any(shares)
    }
}

impl Serialize for Unit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for Unit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(&String::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("no such unit"))
    }
}

/// The power of ten that a word such as "million" stands for.
pub(crate) fn scale_of(word: &str) -> Option<u32> {
    POWERS.get(&*fold(word.trim_end_matches('.'))).copied()
}
