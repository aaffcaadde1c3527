//! What a name in a query stands for.

use sqlparser::ast::{Expr, Ident, NamedWindowDefinition};

use super::term::Cell;
use super::{Compiled, Compiler, Term};
use crate::servers::documents::tables::cells::Kind;
use crate::servers::documents::tables::header;
use crate::servers::documents::tables::sql::data::Origin;
use crate::text::fold;

/// Unless a column has one of these names, they give a row's place among the rows of data.
const ROW: [&str; 2] = ["row", "rowid"];

/// What one select can name.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) relations: Vec<Relation>,
    /// The names of its own results, folded.
    pub(super) aliases: Vec<(String, Expr)>,
    /// The columns on which `USING` joins, folded.
    pub(super) shared: Vec<String>,
    pub(super) windows: Vec<NamedWindowDefinition>,
    /// What its rows are grouped by, while an expression on groups is compiled.
    pub(super) groups: Option<Vec<String>>,
    /// Whether a lone `MIN` or `MAX` says which row of a group the other columns come from.
    pub(super) names_a_row: bool,
    pub(super) is_joined: bool,
    pub(super) is_picked: bool,
    /// Whether its `WHERE` is being compiled.
    pub(super) is_filtering: bool,
    /// Whether an outer column must be named with its table. After `IN`, a slip would else match every row.
    pub(super) is_sealed: bool,
}

pub(super) struct Relation {
    /// What it may be called, folded.
    pub(super) names: Vec<String>,
    pub(super) columns: Columns,
    /// The SQL for the origins of the rows that make one of its own.
    pub(super) rows: Vec<String>,
}

pub(super) enum Columns {
    /// By its place among the mentions.
    Table(usize),
    Inner(Vec<(String, Term)>),
}

impl Compiler<'_> {
    pub(super) fn scope(&mut self) -> &mut Scope {
        if self.scopes.is_empty() {
            self.scopes.push(Scope::default());
        }
        let last = self.scopes.len() - 1;
        &mut self.scopes[last]
    }

    pub(super) fn named(&mut self, parts: &[Ident]) -> Compiled {
        let (name, table) = parts.split_last().ok_or("A name is empty.")?;
        let table = table.iter().map(|part| fold(&part.value)).collect::<Vec<_>>().join(".");
        // After `SUM(qty) AS qty`, `HAVING qty > 4` is about the sum.
        if table.is_empty()
            && self.scope().groups.is_some()
            && let Some(term) = self.alias(&name.value)?
        {
            return Ok(term);
        }
        for depth in (0..self.scopes.len()).rev() {
            let mut found = Vec::new();
            for at in 0..self.scopes[depth].relations.len() {
                if table.is_empty() || self.scopes[depth].relations[at].names.contains(&table) {
                    found.extend(self.column_of(depth, at, &name.value)?);
                }
            }
            let scope = &self.scopes[depth];
            if found.len() > 1 && !scope.shared.contains(&fold(&name.value)) {
                return Err(format!(
                    "More than one table has \"{}\". Put the name of its table before it.",
                    name.value
                ));
            }
            if let Some(term) = found.into_iter().next() {
                return Ok(Term { is_local: depth + 1 == self.scopes.len(), ..term });
            }
            if table.is_empty()
                && depth + 1 == self.scopes.len()
                && let Some(term) = self.alias(&name.value)?
            {
                return Ok(term);
            }
            if table.is_empty() && self.scopes[depth].is_sealed {
                break;
            }
        }
        Err(self.no_such_column(&table, &name.value))
    }

    /// The result of the innermost select that has this name.
    pub(super) fn alias(&mut self, name: &str) -> Compiled<Option<Term>> {
        let aliases = std::mem::take(&mut self.scope().aliases);
        let term = aliases.iter().find(|(alias, _)| *alias == fold(name)).map(|(_, expr)| self.term(expr));
        self.scope().aliases = aliases;
        term.transpose()
    }

    pub(super) fn column_of(&mut self, depth: usize, at: usize, name: &str) -> Compiled<Option<Term>> {
        let term = match &self.scopes[depth].relations[at].columns {
            Columns::Inner(all) => all.iter().find(|(own, _)| fold(own) == fold(name)).map(|(_, term)| term.clone()),
            &Columns::Table(mention) => {
                match header::find(&self.data.sources[self.mentions[mention].0].table.names, name) {
                    Some(column) => Some(self.cell(mention, column, false)?),
                    None if ROW.contains(&&*fold(name)) => {
                        Some(Term::of(format!("m{mention}.r"), Kind::Number, "Place in the table".into(), &[]))
                    }
                    None => None,
                }
            }
        };
        Ok(term.map(|term| Term { is_local: true, is_looked_up: term.is_looked_up || at > 0, ..term }))
    }

    /// The columns that `*` stands for.
    pub(super) fn all_of(&mut self, at: usize) -> Compiled<Vec<(String, Term)>> {
        let mut all = match &self.scopes[self.scopes.len() - 1].relations[at].columns {
            Columns::Inner(all) => all.clone(),
            &Columns::Table(mention) => {
                let columns = &self.data.sources[self.mentions[mention].0].census.columns;
                let columns: Vec<_> = columns.iter().map(|it| (it.name.clone(), it.at)).collect();
                columns
                    .into_iter()
                    .map(|(name, at)| Ok((name, self.cell(mention, at, false)?)))
                    .collect::<Compiled<_>>()?
            }
        };
        all.retain(|(name, _)| at == 0 || !self.scope().shared.contains(&fold(name)));
        Ok(all
            .into_iter()
            .map(|(name, term)| (name, Term { is_local: true, is_looked_up: term.is_looked_up || at > 0, ..term }))
            .collect())
    }

    pub(super) fn cell(&mut self, mention: usize, at: usize, as_text: bool) -> Compiled {
        let source = self.mentions[mention].0;
        let id = self.data.load(source, at, as_text)?;
        let (loaded, alias) = (&self.data.loaded[id], format!("m{mention}"));
        let term = Term {
            kind: Some(loaded.kind),
            label: self.data.sources[source].table.names[at].whole.clone(),
            cell: Some(Cell { raw: String::new(), loaded: id, mention: Some(mention), is_changed: false }),
            measure: Some(id),
            has_unit: loaded.sortings.iter().any(|it| it.by == super::super::sorts::By::Unit),
            places: loaded.places,
            reads: vec![(source, at)],
            is_local: true,
            ..Term::default()
        };
        Ok(self.found_at(term, format!("{alias}.v{id}"), Some(Origin::sql(id, &alias))))
    }

    /// `term` as it is read from `raw`. A cell that may lack its value is checked whenever that is used.
    pub(super) fn found_at(&self, mut term: Term, raw: String, origin: Option<String>) -> Term {
        term.cell.take_if(|cell| cell.is_changed || origin.is_none());
        (term.sql, term.origin, term.literal) = (raw.clone(), origin, None);
        if let (Some(cell), Some(origin)) = (&mut term.cell, &term.origin) {
            let loaded = &self.data.loaded[cell.loaded];
            // An empty text is a fact, unless it is a field that a file may give under another label.
            let needs_value = loaded.kind != Kind::Text || self.data.sources[loaded.source].table.files.is_some();
            if loaded.has_flaws || (loaded.has_gaps && needs_value) {
                term.sql = format!("cell({raw}, {origin})");
            }
            cell.raw = raw;
        }
        term
    }

    /// A cell as it is written, and anything else as it would be.
    pub(super) fn as_text(&mut self, term: &Term) -> Compiled {
        let own = term.cell.as_ref().and_then(|cell| cell.mention.zip(self.data.loaded[cell.loaded].at()));
        Ok(match own {
            _ if term.is(Kind::Text) || term.kind.is_none() => term.clone(),
            Some((mention, at)) => {
                Term { is_local: term.is_local, is_looked_up: term.is_looked_up, ..self.cell(mention, at, true)? }
            }
            None => Term {
                literal: term.literal.clone(),
                ..Term::of(format!("as_text({})", term.sql), Kind::Text, term.label.clone(), &[term])
            },
        })
    }

    /// For a place in which an empty cell is expected, and an unreadable one is not.
    pub(super) fn maybe_empty(&self, term: &Term) -> String {
        let has_flaws = term.cell.as_ref().is_some_and(|cell| self.data.loaded[cell.loaded].has_flaws);
        if has_flaws { term.sql.clone() } else { term.raw().to_owned() }
    }

    fn no_such_column(&self, table: &str, name: &str) -> String {
        let relations = self.scopes.iter().rev().flat_map(|scope| &scope.relations);
        let Some(relation) =
            relations.into_iter().find(|it| table.is_empty() || it.names.iter().any(|own| own == table))
        else {
            return format!("The query reads no table that has \"{name}\". Name that table after FROM.");
        };
        let (title, names): (_, Vec<_>) = match &relation.columns {
            Columns::Inner(all) => ("The inner query", all.iter().map(|(name, _)| &**name).collect()),
            Columns::Table(mention) => {
                let source = &self.data.sources[self.mentions[*mention].0];
                (&*source.table.name, source.census.columns.iter().map(|it| &*it.name).collect())
            }
        };
        format!("{title} has no column \"{name}\". It has {}.", names.join(", "))
    }
}
