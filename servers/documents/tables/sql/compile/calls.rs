//! The functions of single values that a query may call.

use sqlparser::ast::Expr;

use super::comparisons::as_day;
use super::expressions::{choice, one_of};
use super::{Compiled, Compiler, Term, unsupported};
use crate::servers::documents::tables::cells::Kind;

const DATED: [&str; 8] = ["date", "datetime", "julianday", "strftime", "year", "quarter", "month", "day"];
/// The starts and lengths of the year, month and day in 2031-04-23.
const PARTS_OF_A_DAY: [&str; 5] = ["1, 4", "1, 7", "1, 10", "6, 2", "9, 2"];

impl Compiler<'_> {
    pub(super) fn today(&mut self) -> Term {
        let today = chrono::Local::now().date_naive();
        self.data.sources[0].remarks.insert(format!("today is {today}"));
        Term::of(format!("'{today}'"), Kind::Date, "Today".into(), &[])
    }

    pub(super) fn call(&mut self, name: &str, arguments: &[&Expr]) -> Compiled {
        let mut terms = arguments.iter().map(|it| self.term(it)).collect::<Compiled<Vec<_>>>()?;
        let has_day = terms.iter().any(|it| it.is(Kind::Date));
        for term in &mut terms {
            match term.literal.as_deref() {
                Some("now") if DATED.contains(&name) => *term = self.today(),
                Some(_) if has_day && ["min", "max"].contains(&name) && term.is(Kind::Text) => *term = as_day(term),
                _ => {}
            }
        }
        let parts: Vec<_> = terms.iter().collect();
        let list = |sql: &dyn Fn(&Term) -> String| terms.iter().map(sql).collect::<Vec<_>>().join(", ");
        let of_day = |form: &str, day: &Term, label: &str| {
            Term::of(
                format!("as_number(written_day('{form}', {}))", day.sql),
                Kind::Number,
                format!("{label} of {}", day.label),
                &parts,
            )
        };
        Ok(match (name, terms.as_slice()) {
            ("abs" | "floor" | "ceil" | "ceiling" | "sqrt", [_])
            | ("round", [_] | [_, _])
            | ("power" | "pow", [_, _]) => self.of_numbers(name, &terms)?,
            ("mod", [a, b]) => self.arithmetic(a, "remainder", b)?,
            ("min" | "max" | "least" | "greatest", [_, _, ..]) => {
                let (name, numbers) = (
                    if ["min", "least"].contains(&name) { "min" } else { "max" },
                    terms.iter().all(|it| it.kind == terms[0].kind),
                );
                if !numbers {
                    return Err(format!("The values of {name} are of different kinds."));
                }
                one_of(format!("{name}({})", list(&|it| it.sql.clone())), &parts, &parts)
            }
            ("coalesce" | "ifnull", [_, _, ..]) => {
                one_of(format!("coalesce({})", list(&|it| self.maybe_empty(it))), &parts, &parts)
            }
            ("nullif", [value, other]) => {
                // A guard against dividing by zero need not be met by any cell.
                let test = Term::test(format!("{} = {}", value.sql, other.sql), &parts);
                choice(&[(test, Term { sql: "NULL".into(), ..Term::default() })], value)
            }
            ("iif" | "if", [test, value, otherwise]) => choice(&[(test.clone(), value.clone())], otherwise),
            ("concat", [_, ..]) => self.joined(&terms)?,
            ("mentions", [text, Term { literal: Some(word), .. }]) => self.mentions(text, word)?,
            ("lower" | "upper" | "trim" | "ltrim" | "rtrim", [text]) => {
                let (text, name) =
                    (self.as_text(text)?, if name.ends_with("trim") { name.into() } else { format!("to_{name}") });
                let changed = Term::of(format!("{name}({})", text.sql), Kind::Text, text.label.clone(), &parts);
                let cell = text.cell.map(|cell| super::term::Cell { is_changed: true, ..cell });
                Term { cell, literal: text.literal, ..changed }
            }
            ("length", [text])
            | ("instr", [text, _])
            | ("substr" | "substring" | "trim" | "ltrim" | "rtrim" | "replace", [text, _, ..]) => {
                // A date is stored as 2031-04-23, whatever its cell says.
                let part = terms[1..].iter().map(|it| &*it.sql).collect::<Vec<_>>().join(", ");
                let text = if text.is(Kind::Date) && PARTS_OF_A_DAY.contains(&&*part) {
                    text.clone()
                } else {
                    self.as_text(text)?
                };
                let sql = format!(
                    "{name}({}{})",
                    text.sql,
                    terms[1..].iter().map(|it| format!(", {}", it.sql)).collect::<String>()
                );
                let (kind, words) = if ["length", "instr"].contains(&name) {
                    (Kind::Number, "Position in")
                } else {
                    (Kind::Text, "Part of")
                };
                Term::of(
                    sql,
                    kind,
                    format!("{} {}", if name == "length" { "Length of" } else { words }, text.label),
                    &parts,
                )
            }
            ("year", [day]) => of_day("%Y", day, "Year"),
            ("quarter", [day]) => of_day("%q", day, "Quarter"),
            ("hour", [day]) => of_day("%H", day, "Hour"),
            ("sign", [value]) => Term::of(
                format!("sign({})", self.as_number(value)?.sql),
                Kind::Number,
                format!("Sign of {}", value.label),
                &parts,
            ),
            ("printf" | "format", [Term { literal: Some(form), .. }, value]) if let Some(places) = decimals(form) => {
                let rounded = self.of_numbers(
                    "round",
                    &[value.clone(), Term::of(places.to_string(), Kind::Number, String::new(), &[])],
                )?;
                Term { places: places.into(), ..rounded }
            }
            ("month", [day]) => of_day("%m", day, "Month"),
            ("day", [day]) => of_day("%d", day, "Day"),
            ("strftime", [form, day]) => {
                Term::of(format!("written_day({}, {})", form.sql, day.sql), Kind::Text, day.label.clone(), &parts)
            }
            ("julianday", [day]) => {
                Term::of(format!("julianday({})", as_day(day).sql), Kind::Number, day.label.clone(), &parts)
            }
            ("datetime", [day]) => as_day(day),
            ("date", [day, steps @ ..]) => {
                if let Some(step) = steps.iter().find(|it| !it.literal.as_deref().is_some_and(is_step)) {
                    return Err(format!(
                        "A date cannot be moved by {}. Write '+14 days', '-1 month' or 'start of month'.",
                        step.label
                    ));
                }
                let label = if steps.is_empty() { day.label.clone() } else { format!("Moved {}", day.label) };
                let steps: String = steps.iter().map(|it| format!(", {}", it.sql)).collect();
                Term::of(format!("date({}{steps})", as_day(day).sql), Kind::Date, label, &parts)
            }
            _ => return unsupported(format!("the function {name} with {} arguments", terms.len())),
        })
    }

    fn of_numbers(&mut self, name: &str, terms: &[Term]) -> Compiled {
        let numbers = terms.iter().map(|it| self.as_number(it)).collect::<Compiled<Vec<_>>>()?;
        let list = numbers.iter().map(|it| &*it.sql).collect::<Vec<_>>().join(", ");
        let (function, words) = match name {
            "pow" | "power" => ("power", "Power of "),
            "sqrt" => (name, "Root of "),
            "ceiling" => ("ceil", ""),
            _ => (name, ""),
        };
        let term = Term::of(
            format!("exact_{function}({list})"),
            Kind::Number,
            format!("{words}{}", numbers[0].label),
            &Vec::from_iter(&numbers),
        );
        let places = if name == "abs" { numbers[0].places } else { 0 };
        Ok(if words.is_empty() { Term { places, ..term.measured_as(&numbers[0]) } } else { term })
    }

    pub(super) fn joined(&mut self, terms: &[Term]) -> Compiled {
        let texts = terms.iter().map(|it| self.as_text(it)).collect::<Compiled<Vec<_>>>()?;
        let labels: Vec<_> = texts.iter().filter(|it| it.literal.is_none()).map(|it| &*it.label).collect();
        let sql = texts.iter().map(|it| it.raw()).collect::<Vec<_>>().join(", ");
        Ok(Term::of(format!("concat({sql})"), Kind::Text, labels.join(" and "), &Vec::from_iter(&texts)))
    }

    pub(super) fn cast(&mut self, expr: &Expr, to: &str) -> Compiled {
        let (term, to) = (self.term(expr)?, to.to_lowercase());
        if to.contains("char") || to.contains("text") || to.contains("string") {
            return if term.is(Kind::Date) { Ok(term) } else { self.as_text(&term) };
        }
        if to.contains("date") {
            return Ok(as_day(&term));
        }
        let number = match term.kind {
            Some(Kind::Text) => {
                Term::of(format!("leading_number({})", term.sql), Kind::Number, term.label.clone(), &[&term])
            }
            _ => self.as_number(&term)?,
        };
        if !to.contains("int") || (number.cell.is_some() && number.places == 0) {
            return Ok(number);
        }
        if number.cell.is_some() {
            return Err(format!(
                "{} is a number already, and that cast would cut off its decimals. Use floor() for that.",
                number.label
            ));
        }
        Ok(Term::of(format!("CAST({} AS INTEGER)", number.sql), Kind::Number, number.label.clone(), &[&number]))
    }
}

/// The places of a form such as `%.2f`.
fn decimals(form: &str) -> Option<u8> {
    form.strip_prefix("%.")?.strip_suffix('f')?.parse().ok()
}

/// SQLite makes nothing of a step that it does not know.
fn is_step(step: &str) -> bool {
    match step.split(' ').collect::<Vec<_>>().as_slice() {
        ["start", "of", "day" | "month" | "year"] => true,
        ["weekday", day] => day.parse::<u8>().is_ok_and(|day| day < 7),
        [count, unit] => count.parse::<i32>().is_ok() && ["day", "month", "year"].contains(&unit.trim_end_matches('s')),
        _ => false,
    }
}
