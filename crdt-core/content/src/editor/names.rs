//! What an editor calls the things that every editor has.

/// What the items of a list start with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    /// A bullet.
    Bullets,
    /// A number.
    Numbers,
    /// A checkbox.
    Tasks,
    /// An arrow that folds the item.
    Toggles,
}

/// The types that differ between editors. Those that do not, such as `paragraph` and `table`, are not here.
#[derive(Debug)]
pub struct TypeNames {
    /// A horizontal line.
    pub rule: &'static str,
    /// A quotation, which holds blocks or only text.
    pub quote: &'static str,
    /// A line of text in a table cell.
    pub cell_text: &'static str,
    /// The element that holds blocks side by side, if the top node does not.
    pub group: Option<&'static str>,
    /// The element around each block's content, if there is one.
    pub container: Option<&'static str>,
    /// For each [`ListKind`] in order: the element around the items, unless they are blocks themselves, and the item.
    pub(super) lists: [(Option<&'static str>, &'static str); 4],
    /// The JSON of the schema with all of `extensions`.
    pub(crate) schema: &'static str,
    /// The editor's own types that it has only when it is extended, in the families that come together.
    pub(crate) extensions: &'static [&'static [&'static str]],
    /// Families of stock types that an app may lack, and whose arrival would then break its editor.
    pub(crate) unproven: &'static [&'static [&'static str]],
    /// The nodes and marks that one of the editor's own types is read as, unless it keeps its name.
    pub(crate) read_as: fn(&str) -> &'static [&'static str],
    /// The editor adds a paragraph after a last block of another type.
    pub(crate) trailing_paragraph: bool,
}

impl TypeNames {
    /// The element around the items of a list. An editor whose items are blocks themselves has none.
    pub fn list(&self, kind: ListKind) -> Option<&'static str> {
        self.lists[kind as usize].0
    }

    /// An item of a list.
    pub fn item(&self, kind: ListKind) -> &'static str {
        self.lists[kind as usize].1
    }

    /// The kind of list that a block of this type is, or is an item of where there are no list elements.
    pub fn kind_of(&self, block: &str) -> Option<ListKind> {
        let kinds = [ListKind::Bullets, ListKind::Numbers, ListKind::Tasks, ListKind::Toggles];
        kinds.into_iter().find(|kind| self.list(*kind).unwrap_or(self.item(*kind)) == block)
    }

    /// Whether items are blocks themselves, with no element around a list.
    pub fn has_flat_lists(&self) -> bool {
        self.list(ListKind::Bullets).is_none()
    }
}
