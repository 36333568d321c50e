//! Finds the prose in plain text, which may be Markdown or source code.

use yfork_content::{Child, Marks, Node};

use super::spelling::DocumentClues;

/// The name of the pieces that are no prose.
pub const CODE: &str = "code";
const PROSE: &str = "prose";
const COMMENT_STARTS: [&str; 4] = ["// ", "/* ", "# ", "-- "];
/// What starts a comment, a heading, a quotation or a list item. A sentence begins after it.
const LINE_MARKERS: &str = "/*#->+;%!.)";

/// Reads a document's lines in order, and remembers whether a Markdown code fence is open.
#[derive(Default)]
pub struct ProseFinder {
    is_fenced: bool,
}

impl ProseFinder {
    /// Cuts a block into pieces of code and of prose. The code's identifiers go to `clues`, so that they are not respelt.
    pub fn read(&mut self, block: &str, clues: &mut DocumentClues) -> Node {
        let mut pieces = Vec::new();
        for line in block.split_inclusive('\n') {
            let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
            self.is_fenced ^= is_fence;
            let (code, prose) = line.split_at(if is_fence || self.is_fenced { line.len() } else { prose_start(line) });
            if !self.is_fenced {
                clues.take_in_identifiers(code);
            }
            pieces.extend([piece(CODE, code), piece(PROSE, prose)]);
        }
        Node { children: pieces, ..Node::new(PROSE) }
    }
}

/// The text of a block that `ProseFinder` has read.
pub fn write(block: &Node) -> String {
    let spans = block.elements().flat_map(|piece| &piece.children);
    spans.filter_map(|child| if let Child::Text(span) = child { Some(span.text.as_str()) } else { None }).collect()
}

fn piece(name: &str, text: &str) -> Child {
    let mut node = Node::new(name);
    node.push_text(text, &Marks::default());
    Child::Element(node)
}

/// In a line of code, only a comment is prose.
fn prose_start(line: &str) -> usize {
    let comment = COMMENT_STARTS.iter().filter_map(|start| line.find(start)).min().unwrap_or(line.len());
    let rest = if looks_like_code(&line[..comment]) { &line[comment..] } else { line };
    let is_marker = |c: char| c.is_whitespace() || c.is_ascii_digit() || LINE_MARKERS.contains(c);
    // Markers count only up to a space, so that `--seperate` and `#teh` stay whole.
    let markers = &rest[..rest.len() - rest.trim_start_matches(is_marker).len()];
    line.len() - rest.len() + markers.trim_end_matches(|c: char| !c.is_whitespace()).len()
}

fn looks_like_code(text: &str) -> bool {
    let has_call = text.match_indices('(').any(|(at, _)| text[..at].ends_with(char::is_alphanumeric));
    has_call || text.contains(['{', '}']) || text.contains(" = ") || text.contains(" := ")
}
