//! How many rows of each table a query used, and which it skipped.

use super::data::{Data, Source};
use super::watch::Use;
use crate::servers::documents::reply::listed;
use crate::servers::documents::tables::roles::Role;

const MAX_SKIPPED_NAMED: usize = 20;
pub(super) const MAX_OTHERS_NAMED: usize = 5;

/// Each table's name with its words.
pub(super) fn of(data: &Data, uses: &[Use], lists_rows: bool) -> Vec<(String, String)> {
    let words = |(source, used): (&Source, &Use)| {
        let is_used = |row: &usize| used.rows[*row] && !used.skipped.contains_key(row);
        let (rows, totals) =
            ((0..source.data).filter(is_used), (source.data..source.rows.len()).filter(is_used).count());
        let (count, table) = (rows.clone().count(), source.table);
        let unused = table.files.map(|files| [&*files.unread, &files.unused].concat()).unwrap_or_default();
        let all = table.unit(source.data + unused.len());
        let mut words = match (count, totals) {
            (0, 0) if data.sources.len() > 1 => format!("{all} compared"),
            (_, 0) => format!("{count} of {all} used"),
            (0, _) => format!("{} of totals used", table.unit(totals)),
            _ => format!("{count} of {all} and {} of totals used", table.unit(totals)),
        };
        match (0..source.rows.len()).find(is_used) {
            _ if table.files.is_some() || source.data == 0 => {}
            Some(only) if lists_rows && count + totals == 1 => {
                words += &format!(", row {}", source.row(only).head.number)
            }
            _ if count == 0 && totals > 0 => {}
            _ => words += &format!(", in rows {} to {}", table.header_end + 1, source.row(source.data - 1).head.number),
        }
        words += &match &table.places {
            Some([first, last]) if first != last => format!(", from {first} to {last}"),
            Some([only, _]) => format!(", on {only}"),
            None => String::new(),
        };
        words.extend(source.remarks.iter().map(|remark| format!("; {remark}")));
        if used.is_repeated {
            words.push_str("; the join repeats some of them");
        }
        (table.name.clone(), if totals > 0 { words } else { words + &skipped(data, source, used, unused) })
    };
    data.sources.iter().zip(uses).map(words).collect()
}

fn skipped(data: &Data, source: &Source, used: &Use, mut named: Vec<String>) -> String {
    let (table, mut count) = (source.table, named.len() + used.skipped.len());
    for (row, loaded) in used.skipped.iter().take(MAX_SKIPPED_NAMED) {
        let name = data.loaded[*loaded].column.as_ref().map_or("", |column| &column.name);
        named.push(format!("{} (no readable {name})", table.row_name(source.row(*row))));
    }
    if used.skipped.len() > MAX_SKIPPED_NAMED {
        named.push("more of that kind".into());
    }
    let others =
        table.body.iter().zip(&source.census.roles).filter(|(_, role)| matches!(role, Role::Total | Role::Aside));
    let hidden = table.grid.hidden.iter().filter(|number| **number > table.header_end).map(u32::to_string);
    for (what, numbers) in [
        ("of totals, headers or remarks", others.map(|(row, _)| row.head.number.to_string()).collect::<Vec<_>>()),
        ("hidden in the file", hidden.collect()),
    ] {
        count += numbers.len();
        let words =
            || format!("{} {what} (row {})", table.unit(numbers.len()), listed(&numbers, MAX_OTHERS_NAMED, ", "));
        if !numbers.is_empty() {
            named.push(words());
        }
    }
    match count {
        0 => "; none skipped".into(),
        count => format!("; {count} skipped: {}", listed(&named, 2 * MAX_SKIPPED_NAMED, ", ")),
    }
}
