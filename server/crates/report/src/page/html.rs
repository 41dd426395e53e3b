//! Packs the page's styles and scripts, from `server/report`, into one HTML file with its data.
//!
//! The scripts stay ES modules, and the browser links them, so a build needs no Node.js. An import
//! map gives each module's text as a data URL: `scripts/views/flat.js` is what
//! `import { flatView } from "report/views/flat.js"` finds.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use serde::Serialize;
use serde_json::json;

const TEMPLATE: &str = include_str!("../../../../report/page.html");
const PLACEHOLDER: &str = "<!-- style, data and import map -->";

/// A later sheet overrides an earlier one.
const STYLE: &str = concat!(
    include_str!("../../../../report/styles/theme.css"),
    include_str!("../../../../report/styles/page.css"),
    include_str!("../../../../report/styles/views.css"),
    include_str!("../../../../report/styles/plot.css"),
    include_str!("../../../../report/styles/mpi.css"),
);

/// Cargo watches each of these files. A new one is seen once another changes to import it.
static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../report/scripts");

/// What a URL would drop, or read as its own syntax.
const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?');

/// The whole page, whose scripts find `data` in the element of that name.
pub fn around(data: &impl Serialize) -> serde_json::Result<String> {
    let data = script_text(data)?;
    let import_map = script_text(&json!({ "imports": modules(&SCRIPTS) }))?;
    let content = format!(
        "<style>\n{STYLE}</style>\n\
         <script id=\"data\" type=\"application/json\">{data}</script>\n\
         <script type=\"importmap\">{import_map}</script>"
    );
    Ok(TEMPLATE.replacen(PLACEHOLDER, &content, 1))
}

/// JSON has `<` only inside strings, and without it nothing can end the script element.
fn script_text(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

/// The URL of each module in and below a folder, by the name that imports it.
fn modules(folder: &Dir) -> BTreeMap<String, String> {
    let scripts = folder.files().filter(|file| file.path().extension() == Some("js".as_ref()));
    let own = scripts.map(|file| {
        let name = format!("report/{}", file.path().display());
        let text = percent_encode(file.contents(), RESERVED);
        // With `//# sourceURL` at its end, stack traces and the debugger show it by its name.
        let url = format!("data:text/javascript,{text}//%23 sourceURL={name}");
        (name, url)
    });
    own.chain(folder.dirs().flat_map(modules)).collect()
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;

    use super::*;

    #[test]
    fn a_module_in_a_folder_keeps_its_text() {
        let url = &modules(&SCRIPTS)["report/widgets/labels.js"];
        let text = percent_decode_str(url.strip_prefix("data:text/javascript,").unwrap());
        let source = SCRIPTS.get_file("widgets/labels.js").unwrap().contents_utf8().unwrap();
        assert_eq!(
            text.decode_utf8_lossy(),
            format!("{source}//# sourceURL=report/widgets/labels.js")
        );
        assert!(!url.contains(['\n', '#']));
    }

    #[test]
    fn data_cannot_end_its_element() {
        let page = around(&"</script><!--").unwrap();
        assert!(page.contains(r#"application/json">"\u003c/script>\u003c!--"</script>"#));
    }
}
