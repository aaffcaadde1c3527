//! What kind of paper a file is. A quote has the labels of an invoice, and must not be added to one.

use crate::text::{fold, tokens};

/// Each kind with its words. An earlier kind wins, as a reminder names its invoice.
const KINDS: [(&str, &str); 8] = [
    ("reminder", "reminder dunning mahnung zahlungserinnerung rappel relance recordatorio sollecito herinnering"),
    ("pro forma", "proforma forma"),
    ("draft", "draft entwurf brouillon borrador"),
    ("quote", "quote quotation estimate offer angebot kostenvoranschlag devis presupuesto preventivo offerte"),
    ("delivery note", "lieferschein albaran pakbon"),
    // A credit note counts against invoices by its sign.
    ("invoice", "invoice bill credit rechnung gutschrift facture avoir factura fattura factuur fatura"),
    ("order", "order bestellung auftragsbestatigung commande pedido ordine"),
    ("receipt", "receipt quittung beleg recu recibo ricevuta"),
];
/// A title stands among this many first lines, and has at most this many words.
const TITLE_LINES: usize = 12;
const TITLE_WORDS: usize = 4;

/// By the file's title, or else by its name.
pub(super) fn of(path: &str, text: &str) -> Option<&'static str> {
    let named = |text: &str| {
        let words: Vec<_> = tokens(text).iter().map(|token| fold(token.text)).collect();
        let is_said = |known: &str| words.iter().any(|word| word == known || word.strip_suffix('s') == Some(known));
        KINDS.iter().find(|(_, known)| known.split(' ').any(is_said)).map(|(kind, _)| *kind)
    };
    // "Bill to: Ann" and "Order: 12" are fields, and say less than a title.
    let is_title = |line: &&str| {
        !line.contains([':', '|', '\t'])
            && tokens(line).iter().filter(|token| !token.is_digits()).count() <= TITLE_WORDS
    };
    let title = text.lines().filter(|line| !line.trim().is_empty()).take(TITLE_LINES).filter(is_title).find_map(named);
    title.or_else(|| path.rsplit('/').find_map(named))
}
