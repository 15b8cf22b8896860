//! What all our pages share. They need no script, no network and no other file.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::report::text::printable;

/// Even if a name did get through as markup, it could neither run nor fetch anything.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/// maud escapes markup but not control characters, with which a name could reorder the text around it.
pub fn page(title: &str, style: &'static str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            meta name="viewport" content="width=device-width, initial-scale=1";
            link rel="icon" href="data:,";
            title { (printable(title)) }
            style { (PreEscaped(style)) }
            body { (PreEscaped(printable(&body.0))) }
        }
    };
    page.into_string() + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_and_control_characters_become_text() {
        let name = "a<b c=\"&\">\u{1b}\u{202e}é";
        let page = super::page(name, "", maud::html! { p title=(name) { (name) } });
        assert_eq!(page.matches("a&lt;b c=&quot;&amp;&quot;&gt;\\u{1b}\\u{202e}é").count(), 3, "{page}");
    }
}
