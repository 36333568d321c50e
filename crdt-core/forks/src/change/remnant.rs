//! Recognises inserted text that has reached the document by another way, and that people may have edited since.

/// A shorter text is too easily typed by chance, so it must be all there.
const LONG_TEXT_BYTES: usize = 20;

/// Whether `found`, which one client wrote, is `inserted`, or the greater part that deletions have left of it.
pub fn is_remnant(found: &str, inserted: &str) -> bool {
    let is_greater_part =
        inserted.len() >= LONG_TEXT_BYTES && (inserted.len() / 2..inserted.len()).contains(&found.len());
    let mut rest = inserted.chars();
    found == inserted || (is_greater_part && found.chars().all(|kept| rest.any(|next| next == kept)))
}
