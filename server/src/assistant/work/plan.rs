//! Cuts a long job into parts. A plan holds ids and no blocks: each part is read when its work begins.

use crate::assistant::reading::{Line, LineReader, LineTarget, TargetSet, quote};
use crate::common::ApiError;

/// How much of the text on either side goes with a part.
const NEIGHBOUR_BYTES: usize = 400;
const MAX_HEADING_BYTES: usize = 120;

/// Which lines of the selection, or else of the document, a job is about.
pub enum Subject {
    /// All that can be edited, as the run's prompt found it.
    AllBut(TargetSet),
    Only(TargetSet),
    /// Also those that cannot be edited.
    AllToRead,
}

pub struct PartPlan {
    pub parts: Vec<JobPart>,
    /// The document's headings, as a section of the prompt.
    pub outline: String,
}

#[derive(Default)]
pub struct JobPart {
    pub targets: Vec<LineTarget>,
    bytes: usize,
    /// The heading that it begins under.
    heading: String,
    text_before: String,
    text_after: String,
}

impl PartPlan {
    pub async fn make(reader: &LineReader<'_>, subject: &Subject, part_bytes: usize) -> Result<Self, ApiError> {
        let chosen = if let Subject::Only(chosen) = subject { Some(chosen) } else { None };
        let mut scan = reader.scan(matches!(subject, Subject::AllBut(_)));
        let (mut parts, mut headings, mut recent) = (Vec::<JobPart>::new(), Vec::new(), String::new());
        while let Some(page) = scan.next(chosen).await? {
            for line in &page.lines {
                let is_wanted = (page.selection.is_none() || line.is_selected) && subject.includes(line);
                if is_wanted && parts.last().is_none_or(|part| part.is_full_before(line, part_bytes)) {
                    let heading = headings.last().map(|(_, text)| String::clone(text)).unwrap_or_default();
                    parts.push(JobPart { heading, text_before: recent.clone(), ..JobPart::default() });
                }
                let text = line.text();
                parts.iter_mut().rev().take(2).for_each(|part| part.note_following(&text));
                if let Some(part) = parts.last_mut().filter(|_| is_wanted) {
                    part.push(line);
                }
                headings.extend(line.level().map(|level| (level, start_of(&text, MAX_HEADING_BYTES).to_owned())));
                recent.extend([&text, "\n"]);
                recent.drain(..recent.ceil_char_boundary(recent.len().saturating_sub(NEIGHBOUR_BYTES)));
            }
        }
        Ok(Self { parts, outline: outline(headings, reader.budget / 8) })
    }
}

impl Subject {
    fn includes(&self, line: &Line) -> bool {
        match self {
            Self::AllBut(done) => line.is_editable && !done.contains(&line.target),
            Self::Only(chosen) => line.is_editable && chosen.has_block(&line.target),
            Self::AllToRead => true,
        }
    }
}

impl JobPart {
    /// A part that is nearly full ends before a heading, so that sections stay together.
    fn is_full_before(&self, line: &Line, part_bytes: usize) -> bool {
        self.bytes + line.size() > part_bytes || (line.level().is_some() && self.bytes > part_bytes / 4 * 3)
    }

    fn push(&mut self, line: &Line) {
        self.targets.push(line.target.clone());
        self.bytes += line.size();
        self.text_after.clear();
    }

    fn note_following(&mut self, text: &str) {
        if let Some(room) = NEIGHBOUR_BYTES.checked_sub(self.text_after.len()) {
            self.text_after.extend([start_of(text, room), "\n"]);
        }
    }

    /// Where it is in the document. It has no ids, so the model cannot edit it.
    pub fn surroundings(&self) -> String {
        let known = [
            ("It begins under the heading", &self.heading),
            ("The text before it ends", &self.text_before),
            ("The text after it begins", &self.text_after),
        ];
        let lines = known.into_iter().filter(|(_, text)| !text.trim().is_empty());
        lines.map(|(what, text)| format!("{what}: {}\n", quote(text.trim()))).collect()
    }
}

fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Leaves out the deepest levels, and then the last headings, until it fits.
fn outline(mut headings: Vec<(usize, String)>, budget: usize) -> String {
    let spell = |(level, text): &(usize, String)| format!("{} {}\n", "#".repeat(*level), quote(text));
    while headings.iter().map(|heading| spell(heading).len()).sum::<usize>() > budget {
        let levels = headings.iter().map(|(level, _)| *level);
        match (levels.clone().min(), levels.max()) {
            (Some(top), Some(deepest)) if top < deepest => headings.retain(|(level, _)| *level < deepest),
            _ => headings.truncate(headings.len() * 9 / 10),
        }
    }
    let lines = String::from_iter(headings.iter().map(spell));
    if lines.is_empty() { lines } else { format!("The document's outline:\n<outline>\n{lines}</outline>\n\n") }
}
