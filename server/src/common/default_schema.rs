//! The setting that says what an app's editor can hold.

use yfork_content::{Editor, Schema};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct DefaultSchema {
    /// JSON file with the editor's schema, for documents that store none [default: the stock editor's]
    #[arg(long, env = "YFORK_SCHEMA", value_name = "FILE", value_parser = read, help_heading = None::<&str>)]
    schema: Option<Schema>,
}

impl DefaultSchema {
    /// The schema, unless the document is known to be another editor's.
    pub fn for_editor(&self, editor: Option<Editor>) -> Option<&Schema> {
        self.schema.as_ref().filter(|schema| editor.is_none_or(|editor| editor == schema.editor()))
    }

    /// A document's stored schema. One that says only that it is JSON gives way to a JSON Schema here.
    pub fn behind<'a>(&'a self, stored: Option<&'a Schema>) -> Option<&'a Schema> {
        let is_note = stored.is_some_and(|it| it.editor() == Editor::Json && it.data().is_none());
        self.for_editor(Some(Editor::Json)).filter(|_| is_note).or(stored)
    }
}

fn read(path: &str) -> Result<Schema, String> {
    let json = std::fs::read_to_string(path).map_err(|error| format!("cannot read the file: {error}"))?;
    serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("it is not an editor's schema: {error}"))
}
