//! What a model is told about a document of plain text.

use super::tools::{self, EDIT};
use crate::assistant::model::Tool;

/// For the server's assistant and for outside agents alike.
pub const GUIDANCE: &str = r#"A plain text document, such as source code or Markdown, is a list of blocks. Each is a line, or the lines of one suggestion, exactly as in the file: nothing is escaped as HTML. Your edits are suggestions that a person reviews. "operations" is a list of these:
{"type":"replace","id":"ID$","find":"let total = 0\n  return total","with":"let sum = 0\n  return sum"}
{"type":"add","referenceId":"ID$","position":"after","blocks":["  first new line","","  last new line"]}
{"type":"update","id":"ID$","block":"  the whole new line"}
{"type":"delete","id":"ID$"}
{"type":"move","id":"ID$","referenceId":"OTHER$","position":"before"}
- Prefer replace. "find" is exact, spaces included, and may run over several lines, joined by \n. "id" is the line in which it begins. To remove whole lines, end "find" with \n and leave "with" empty.
- To rename something everywhere, replace with an empty "id" and "all":true.
- Put consecutive new lines in one add. An empty string is a blank line.
- Keep the indentation and the style of the file. Never wrap your text in a code fence."#;

/// Makes the edit tool ask for lines of text.
pub fn adapt(tool: &mut Tool) {
    if tool.name == EDIT {
        let find = "Exact text that begins in this block. It may run on into the lines below.";
        tool.schema["properties"]["operations"] = tools::operations_finding("Whole lines, as plain text.", find);
    }
}
