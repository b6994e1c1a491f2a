//! A scenario as TOML, and the reference of all settings as Markdown.

use serde_json::{Value, json};

use super::schema::{Node, short};
use super::{Scenario, scenario_schema};
use crate::Registry;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comments {
    With,
    Without,
}

struct Section<'a> {
    /// Empty for the keys at the top.
    name: &'a str,
    description: String,
    keys: Vec<(&'a str, Node<'a>, Option<String>)>,
}

fn sections<'a>(schema: &'a Value, scenario: &Scenario) -> Vec<Section<'a>> {
    let is_table = |(_, node): &(&str, Node)| node.kind() == "object";
    let section = |name: &'a str, table: Node<'a>, values: &Value| Section {
        name,
        description: table.description(),
        keys: (table.fields().filter(|field| !(name.is_empty() && is_table(field))))
            .map(|(key, node)| {
                (key, node, if node.is_free() { typed } else { literal }(&values[key]))
            })
            .collect(),
    };
    let (root, values) = (Node(schema), json!(scenario));
    let tables = root.fields().filter(is_table).map(|(name, t)| section(name, t, &values[name]));
    [section("", root, &values)].into_iter().chain(tables).collect()
}

/// Keeps 1.0 apart from 1, which no schema could do when it is read back.
fn typed(value: &Value) -> Option<String> {
    toml::Value::try_from(value).ok().map(|value| value.to_string())
}

/// A value as TOML; `None` if it is unset.
fn literal(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::String(text) => toml::Value::from(text.as_str()).to_string(),
        Value::Number(number) if number.is_f64() => short(number.as_f64()?),
        Value::Array(items) => {
            format!("[{}]", items.iter().filter_map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Object(table) => {
            let pairs = table
                .iter()
                .filter_map(|(key, value)| Some(format!(" {key} = {}", literal(value)?)));
            format!("{{{} }}", pairs.collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    })
}

/// Every setting; loading the text gives the same scenario.
pub fn to_toml(scenario: &Scenario, registry: &Registry, comments: Comments) -> String {
    let commented = comments == Comments::With;
    let header =
        "# This file gives every setting, so its preset matters only for lines that you delete.\n";
    let mut lines: Vec<String> = commented.then(|| header.into()).into_iter().collect();
    for section in sections(&scenario_schema(registry), scenario) {
        if !section.name.is_empty() {
            lines.push(String::new());
            lines.extend(commented.then(|| format!("# {}", section.description)));
            lines.push(format!("[{}]", section.name));
        }
        for (key, node, value) in section.keys {
            lines.extend(commented.then(|| format!("# {}", node.description())));
            lines.extend(match (value, commented) {
                (Some(value), true) => Some(format!("{key} = {value}  # {}", node.accepts())),
                (Some(value), false) => Some(format!("{key} = {value}")),
                (None, true) => Some(format!("# {key} =  # {}", node.accepts())),
                (None, false) => None,
            });
        }
    }
    lines.join("\n") + "\n"
}

/// A table for each section, with the defaults.
pub fn to_markdown(registry: &Registry) -> String {
    let mut text = String::new();
    for section in sections(&scenario_schema(registry), &Scenario::default()) {
        if !section.name.is_empty() {
            text += &format!("\n## `[{}]`\n\n{}\n\n", section.name, section.description);
        }
        text += "| Key | Default | Accepts | Meaning |\n|---|---|---|---|\n";
        let rows = section.keys.iter().map(|&(key, node, _)| (key, node.item()));
        let lists: Vec<_> = rows.filter(|(_, row)| row.kind() == "object").collect();
        for (key, node, value) in section.keys {
            let value = value.map_or("unset".into(), |value| format!("`{value}`"));
            text +=
                &format!("| `{key}` | {value} | {} | {} |\n", node.accepts(), node.description());
        }
        for (key, row) in lists {
            text +=
                &format!("\nEach row of `{key}`:\n\n| Key | Accepts | Meaning |\n|---|---|---|\n");
            for (key, node) in row.fields() {
                text += &format!("| `{key}` | {} | {} |\n", node.accepts(), node.description());
            }
        }
    }
    text
}
