//! Changes as the characters that they strike and insert.
//!
//! A whole line comes and goes with the line break after it. The last line has none, so where changes reach the end of
//! a text that does not end with a break, each of their lines takes the break before it instead.

use super::judge::Plotted;
use crate::shared::Lines;
use std::ops::Range;
use yfork_yjs::sequence::UnitPlace;

pub struct TextPiece {
    /// The index of its suggestion.
    pub owner: usize,
    pub struck: Range<UnitPlace>,
    /// With the document's line ending. It goes after what is struck.
    pub text: String,
    pub role: PieceRole,
}

/// At one place, pieces stand in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PieceRole {
    /// New lines, each with the break after it.
    Lines,
    Edit,
    /// New lines, each with the break before it.
    TrailingLines,
    /// New lines in the place of a last line that goes, with no break at either end.
    LastLines,
    Taken,
}

/// In the order of the text. `is_final` says that exactly these changes are made, as in an accept. The pieces of marks
/// must instead make sense whichever of them are chosen.
pub fn pieces(plotted: &[Plotted], lines: Lines, is_final: bool) -> Vec<TextPiece> {
    let owned = || plotted.iter().map(|(_, plot)| plot).enumerate();
    let mut taken = Vec::from_iter(owned().filter_map(|(owner, plot)| Some((owner, plot.taken()?.clone()))));
    taken.sort_by_key(|(_, within)| within.start);
    let mut drops =
        Vec::from_iter(owned().filter_map(|(owner, plot)| Some((plot.dropped?, plotted[owner].0.number, owner))));
    drops.sort_by_key(|((boundary, _), number, _)| (*boundary, *number));

    // The end of the line above those that are taken from the end of the text.
    let (mut kept, mut takes_last) = (Some(UnitPlace::END), false);
    for (_, within) in taken.iter().rev() {
        if Some(within.end) == kept {
            (kept, takes_last) = (lines.end_above(within.start), true);
        }
    }
    // An empty line is nothing without its break.
    let kept = kept.filter(|end| !takes_last || !is_final || !lines.is_blank(*end));
    let is_trailing = |end: Option<UnitPlace>| kept.is_some() && kept <= end;
    let spell = |text: &str, near| text.replace('\n', lines.ending(near));

    let mut pieces = Vec::new();
    for (owner, plot) in owned() {
        let edit = |(struck, text): &(Range<UnitPlace>, &str)| TextPiece {
            owner,
            struck: struck.clone(),
            text: if text.contains('\n') { spell(text, struck.start) } else { (*text).to_owned() },
            role: PieceRole::Edit,
        };
        pieces.extend(plot.edits.iter().map(edit));
    }
    for (owner, within) in taken {
        let struck = match lines.end_above(within.start).filter(|above| is_trailing(Some(*above))) {
            Some(above) => lines.break_of(above)..lines.break_of(within.end),
            None => within.start..lines.after(within.end),
        };
        pieces.push(TextPiece { owner, struck, text: String::new(), role: PieceRole::Taken });
    }
    let mut is_last_line_free = is_final && kept.is_none();
    for ((boundary, text), _, owner) in drops {
        let (at, text, role) = match boundary.above {
            Some(UnitPlace::END) if std::mem::take(&mut is_last_line_free) => {
                (UnitPlace::END, text.to_owned(), PieceRole::LastLines)
            }
            Some(end) if end == UnitPlace::END || is_trailing(Some(end)) => {
                (lines.break_of(end), format!("\n{text}"), PieceRole::TrailingLines)
            }
            above => (lines.after(above.unwrap_or(UnitPlace::START)), format!("{text}\n"), PieceRole::Lines),
        };
        pieces.push(TextPiece { owner, struck: at..at, text: spell(&text, at), role });
    }
    let rank = |role| if role == PieceRole::LastLines { PieceRole::TrailingLines } else { role };
    pieces.sort_by_key(|piece| (piece.struck.start, piece.struck.end, rank(piece.role)));
    pieces
}
