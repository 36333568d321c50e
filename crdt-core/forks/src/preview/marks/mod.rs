//! A fork as its owner's Y.Doc: the shared document, plus an *overlay* of suggestion marks under one client id.
//!
//! The server keeps no Y.Doc for it. Every mark is anchored by item id, so the overlay can be written directly,
//! and a watched fork costs only what its suggestions add. `painter` sketches one suggestion, `drawing` puts the
//! sketches together, and `overlay` turns one picture into the next.

mod drawing;
mod label;
mod nested;
mod overlay;
mod painter;
mod text;

pub use drawing::Drawing;
pub use text::TextMark;
