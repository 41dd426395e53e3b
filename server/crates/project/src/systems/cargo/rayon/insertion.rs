//! Adds entries to a table of a manifest, in the form in which that table is written.

use looplens_source::{Edit, SourceFile};
use toml_edit::{Item, Key, Value};

use crate::systems::cargo::manifest::Manifest;

/// The entries go after the last one that sorts before them. `None` if no table can be put there.
pub fn insertion(manifest: &Manifest, keys: &[&str], entries: &[String]) -> Option<Edit> {
    let (source, first) = (&*manifest.source, entries.first()?.as_str());
    let newline = source.line_end(0);
    let edit = match manifest.get(keys) {
        Some(Item::Value(Value::InlineTable(table))) => {
            let (values, list) = (table.get_values(), entries.join(", "));
            match last_before(&values, first).or(values.last()) {
                Some((_, value)) => Edit::insert(value.span()?.end, format!(", {list}")),
                None => Edit::insert(table.span()?.start + 1, format!(" {list} ")),
            }
        }
        Some(Item::Table(table)) if table.is_dotted() || !table.is_implicit() => {
            let values = table.get_values();
            let earlier =
                last_before(&values, first).or(values.last().filter(|_| table.is_dotted()));
            let after = earlier.map_or(table.span(), |(_, value)| value.span())?.end;
            // It is the indentation, and in a dotted table that table's name.
            let start = values.first().and_then(|(keys, _)| line_before(source, keys[0]));
            let start = start.unwrap_or_default();
            let lines = String::from_iter(entries.iter().map(|it| format!("{newline}{start}{it}")));
            Edit::insert(source.line(source.position(after).line)?.end, lines)
        }
        _ => {
            let unended = if source.bytes().ends_with(b"\n") { "" } else { newline };
            let (name, lines) = (keys.join("."), entries.join(newline));
            let table = format!("{unended}{newline}[{name}]{newline}{lines}{newline}");
            Edit::insert(source.bytes().len(), table)
        }
    };
    let count = |manifest: &Manifest| manifest.entries(keys).count();
    (count(&manifest.with(&edit)?) == count(manifest) + entries.len()).then_some(edit)
}

type Entry<'a> = (Vec<&'a Key>, &'a Value);

fn last_before<'a>(values: &'a [Entry<'a>], entry: &str) -> Option<&'a Entry<'a>> {
    let earlier = values.iter().filter(|(keys, _)| keys[0].get() < entry);
    earlier.max_by_key(|(_, value)| value.span().map(|span| span.end))
}

fn line_before(source: &SourceFile, key: &Key) -> Option<String> {
    let end = key.span()?.start;
    let start = source.line(source.position(end).line)?.start;
    let text = String::from_utf8_lossy(&source.bytes()[start..end]);
    Some(text.trim_start_matches('\u{FEFF}').to_owned())
}
