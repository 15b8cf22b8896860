//! The only way in which a name or a sentence enters the page.

use std::fmt::{self, Display, Write};

use crate::report::text::printable;

/// Text for an element or a quoted attribute.
pub struct Text<T>(pub T);

impl<T: AsRef<str>> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0.as_ref()).chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            _ => f.write_char(character),
        })
    }
}

/// Text in which a number and its unit stay on one line.
pub fn prose(sentences: &str) -> Text<String> {
    const UNITS: [&str; 10] = ["%", "s", "ms", "µs", "min", "MHz", "GHz", "°C", "W", "MB"];
    let mut text = String::new();
    for word in sentences.split(' ') {
        let is_unit = text.ends_with(|last: char| last.is_ascii_digit())
            && UNITS.contains(&word.trim_end_matches(['.', ',', ':', ')']));
        text.extend((!text.is_empty()).then_some(if is_unit { '\u{a0}' } else { ' ' }));
        text += word;
    }
    Text(text)
}

/// A value in a link's query.
pub struct QueryValue<'a>(pub &'a str);

impl Display for QueryValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.bytes().try_for_each(|byte| match byte {
            b'-' | b'_' | b'.' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => f.write_char(byte.into()),
            _ => write!(f, "%{byte:02X}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{QueryValue, Text, prose};

    #[test]
    fn units_stay_with_their_numbers() {
        assert_eq!(prose("3 of 4 at 58 %, <5 ms.").to_string(), "3 of 4 at 58\u{a0}%, &lt;5\u{a0}ms.");
    }

    #[test]
    fn markup_and_control_characters_become_text() {
        assert_eq!(
            Text("a<b c=\"d\" e='&'>\u{1b}\u{202e}é").to_string(),
            "a&lt;b c=&quot;d&quot; e=&#39;&amp;&#39;&gt;\\u{1b}\\u{202e}é"
        );
        assert_eq!(QueryValue("a-1 \"&é").to_string(), "a-1%20%22%26%C3%A9");
    }
}
