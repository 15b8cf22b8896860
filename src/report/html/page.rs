//! What all our pages share. Each is one file, and needs no other.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};

use crate::report::text::printable;

/// Even if a name did get through as markup, it could neither run nor fetch anything.
const POLICY: &str = "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'";

/// The only script that a page may run.
pub struct Script<'a> {
    pub code: &'a str,
    /// In base64.
    pub data: &'a str,
    /// Whether it may ask its own server for updates.
    pub is_live: bool,
}

/// A page with no script.
pub fn page(title: &str, style: &'static str, body: Markup) -> String {
    document(title, style, "style-src 'unsafe-inline'", body, html! {})
}

pub fn scripted_page(title: &str, style: &str, body: Markup, Script { code, data, is_live }: Script) -> String {
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes())));
    let connect = if is_live { "'self'" } else { "'none'" };
    let allowed = format!("style-src {}; script-src {}; connect-src {connect}", hash(style), hash(code));
    let scripts = html! {
        script #pack type="application/octet-stream" data-part { (PreEscaped(data)) }
        script type="module" { (PreEscaped(code)) }
    };
    document(title, style, &allowed, body, scripts)
}

/// maud escapes markup but not control characters, with which a name could reorder the text around it.
fn document(title: &str, style: &str, allowed: &str, body: Markup, scripts: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content={ (POLICY) "; " (allowed) };
            meta name="viewport" content="width=device-width, initial-scale=1";
            link rel="icon" href="data:,";
            title { (printable(title)) }
            style { (PreEscaped(style)) }
            body { (PreEscaped(printable(&body.0))) (scripts) }
        }
        "\n"
    };
    page.into_string()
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
