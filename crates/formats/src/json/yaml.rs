//! `--yaml`: the same documents. Slurm writes YAML 1.1, where a bare `NO` is a boolean and `10:00` a
//! number. Libraries write 1.2 and leave those bare, so here every string is quoted.

use serde_json::Value;

pub(super) const START: &str = "%YAML 1.1\n---";
pub(super) const END: &str = "\n...";

pub(super) fn write(document: &Value) -> String {
    [START, &part(document, 0), END].concat()
}

pub(super) fn part(value: &Value, depth: usize) -> String {
    let mut text = String::new();
    write_value(&mut text, value, depth);
    text
}

fn write_value(text: &mut String, value: &Value, depth: usize) {
    let mut entry = |lead: &str, value| {
        text.extend(["\n", &"  ".repeat(depth), lead]);
        write_value(text, value, depth + 1);
    };
    match value {
        Value::Object(keys) if !keys.is_empty() => {
            keys.iter().for_each(|(key, value)| entry(&format!("{}:", name(key)), value));
        }
        Value::Array(items) if !items.is_empty() => items.iter().for_each(|it| entry("-", it)),
        Value::String(string) => text.extend([" ", &quoted(string)]),
        // With an exponent and no point it would be a string.
        Value::Number(number) if number.is_f64() => text.push_str(&format!(" !!float {number}")),
        _ => text.push_str(&format!(" {value}")),
    }
}

fn name(key: &str) -> String {
    let is_word = key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let is_reserved = ["", "y", "n", "yes", "no", "on", "off", "true", "false", "null"]
        .iter()
        .any(|word| key.eq_ignore_ascii_case(word));
    if is_word && !is_reserved { key.into() } else { quoted(key) }
}

/// JSON's escapes are YAML's too, which also wants them for its other controls and line breaks.
fn quoted(string: &str) -> String {
    let escape = |letter: char| match letter {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.into(),
    };
    Value::from(string).to_string().chars().map(escape).collect()
}
