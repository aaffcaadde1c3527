//! Reads a formula. A parser of SQL would take `5--3` for a 5 with a comment, and `15%` for half a remainder.

use std::sync::LazyLock;

use regex::Regex;

use super::{Formula, Function, Operand, number};

const MAX_BYTES: usize = 20_000;
const MAX_DEPTH: usize = 64;
const MINUS: &str = "-−–";

static NUMBER: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r"^(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(,[0-9]{3}\b)?"));

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl Formula {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("A formula may have at most {MAX_BYTES} bytes."));
        }
        let mut parser = Parser { text, at: 0, depth: 0 };
        parser.takes("=");
        let formula = parser.sum()?;
        if parser.rest().is_empty() { Ok(formula) } else { Err(parser.unexpected()) }
    }

    fn is_percent(&self) -> bool {
        matches!(self, Self::Number(Operand { is_percent: true, .. }))
    }
}

impl<'a> Parser<'a> {
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    /// Moves past any one of `marks`.
    fn takes(&mut self, marks: &str) -> bool {
        let mark = self.rest().chars().next().filter(|c| marks.contains(*c));
        self.at += mark.map_or(0, char::len_utf8);
        mark.is_some()
    }

    fn unexpected(&mut self) -> String {
        match self.rest().split_whitespace().next() {
            Some(word) => format!("A formula cannot have \"{word}\" there. Write numbers, + - * / and brackets."),
            None => "The formula ends too soon. A number or a bracket is missing.".into(),
        }
    }

    fn sum(&mut self) -> Result<Formula, String> {
        let mut terms = self.chain("+", MINUS, Self::product)?;
        // A pocket calculator reads 80 + 15% as 92, and a spreadsheet as 80.15.
        let is_amount = |term: &Formula| matches!(term, Formula::Number(it) if !it.is_percent && it.value != 1);
        if terms.iter().any(|(_, term)| term.is_percent()) && terms.iter().any(|(_, term)| is_amount(term)) {
            return Err(
                "A percentage is added without saying of what. Write it as a factor, as in x * (1 + y%).".into()
            );
        }
        Ok(if terms.len() == 1 { terms.remove(0).1 } else { Formula::Sum(terms) })
    }

    fn product(&mut self) -> Result<Formula, String> {
        let mut factors = self.chain("*×x·", "/÷", Self::signed)?;
        Ok(if factors.len() == 1 { factors.remove(0).1 } else { Formula::Product(factors) })
    }

    /// Each part, with whether `inverse` stands before it.
    fn chain(
        &mut self,
        plain: &str,
        inverse: &str,
        part: fn(&mut Self) -> Result<Formula, String>,
    ) -> Result<Vec<(bool, Formula)>, String> {
        let mut parts = vec![(false, part(self)?)];
        loop {
            let is_inverse = self.takes(inverse);
            if !is_inverse && !self.takes(plain) {
                return Ok(parts);
            }
            parts.push((is_inverse, part(self)?));
        }
    }

    fn signed(&mut self) -> Result<Formula, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("A formula may be nested at most {MAX_DEPTH} deep."));
        }
        self.takes("+");
        self.rest();
        let start = self.at;
        let formula = match self.takes(MINUS).then(|| self.signed()).transpose()? {
            Some(Formula::Number(it)) if it.value >= 0 && !self.text[start..it.span.start].contains('(') => {
                Formula::Number(Operand { value: -it.value, span: start..it.span.end, ..it })
            }
            Some(other) => Formula::Sum(vec![(true, other)]),
            None => self.power()?,
        };
        self.depth -= 1;
        Ok(formula)
    }

    fn power(&mut self) -> Result<Formula, String> {
        let base = self.atom()?;
        let is_doubled = self.rest().starts_with("**");
        self.at += 2 * usize::from(is_doubled);
        Ok(if is_doubled || self.takes("^") {
            Formula::Call(Function::Power, vec![base, self.signed()?])
        } else {
            base
        })
    }

    fn atom(&mut self) -> Result<Formula, String> {
        let name = self.rest().split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        let function = Function::named(name);
        self.at += function.map_or(0, |_| name.len());
        if !self.takes("([") {
            return if function.is_some() { Err(self.unexpected()) } else { self.operand() };
        }
        let mut inner = vec![self.sum()?];
        while function.is_some() && self.takes(",;") {
            inner.push(self.sum()?);
        }
        if !self.takes(")]") {
            return Err(self.unexpected());
        }
        Ok(match function {
            Some(function) => Formula::Call(function, inner),
            None => inner.remove(0),
        })
    }

    fn operand(&mut self) -> Result<Formula, String> {
        self.takes("$€£¥");
        let rest = self.rest();
        let found = NUMBER.as_ref().ok().and_then(|number| number.captures(rest)).ok_or_else(|| self.unexpected())?;
        let (start, digits) = (self.at, &found[0]);
        if found.get(1).is_some() {
            return Err(format!(
                "\"{digits}\" may be one number or two. Write no thousands separator, and a space between numbers."
            ));
        }
        self.at += digits.len();
        let mut span = start..self.at;
        let is_percent = self.takes("%");
        span.end = if is_percent { self.at } else { span.end };
        Ok(Formula::Number(Operand { value: number(digits)?, is_percent, span }))
    }
}
