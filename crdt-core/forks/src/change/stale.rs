//! Why a change no longer fits the shared document.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stale {
    /// A person changed, typed inside or removed what it replaces.
    #[error("someone changed the text that this suggestion replaces")]
    Changed,
    /// The block's element is gone: deleted, joined to another, or given another type.
    #[error("someone removed this block, or changed its type")]
    Removed,
    /// The element is still there, but the editor has put another block's content in it.
    #[error("someone rewrote or moved this block")]
    Replaced,
    /// What an insertion was to stand beside is gone.
    #[error("someone removed or rewrote what this suggestion was to be placed beside")]
    AnchorGone,
    /// A person wrote in the empty table cell that it fills.
    #[error("someone filled the cell that this suggestion fills")]
    Filled,
    /// A delete or a move that was stale when this was suggested covers it, now that it is pending again.
    #[error("another suggestion deletes or moves the block that this is nested in")]
    Covered,
    /// A join has brought it into a block that another change rewrites whole, or breaks before it.
    #[error("another suggestion rewrites the block that this is now in; settle that one first")]
    Entangled,
    /// A rebase or a join has brought it onto the words of another pending change.
    #[error("another suggestion changes the same words; settle that one first")]
    SameWords,
    /// What it inserts has arrived at its place by another way, such as from a client after a backup was restored.
    #[error("the document already has what this suggestion adds")]
    AlreadyThere,
    /// It was valid when it was made, and is not with a person's edit or under the schema that is stored now.
    #[error("together with someone's edit, this suggestion no longer fits the editor's schema")]
    Invalid,
    /// In JSON: the value is not the one that its writer saw.
    #[error("someone changed the value that this suggestion replaces")]
    ValueChanged,
    /// In JSON: the value, or one around it, is gone or has another type.
    #[error("someone removed the value that this suggestion changes")]
    ValueGone,
    /// In JSON: it was stale when a later change to the same value was suggested.
    #[error("another suggestion changes the same value")]
    Overlapped,
    /// It overlaps another change of plain text, which was stale when this was suggested and is pending again.
    #[error("another suggestion changes the same lines")]
    SameLines,
}
