//! Tables go by the roles that prosemirror-tables gives their types, since each editor names those differently.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a type is to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TableRole {
    /// It holds rows.
    Table,
    /// It holds cells.
    Row,
    /// An ordinary cell.
    Cell,
    /// A cell that heads a row or a column.
    HeaderCell,
}

impl TableRole {
    /// Whether it is either kind of cell.
    pub fn is_cell(self) -> bool {
        matches!(self, Self::Cell | Self::HeaderCell)
    }

    /// Tiptap's name for it, then that of prosemirror-tables. A schema need not state the role of such a type.
    pub(super) fn usual_names(self) -> [&'static str; 2] {
        match self {
            Self::Table => ["table", "table"],
            Self::Row => ["tableRow", "table_row"],
            Self::Cell => ["tableCell", "table_cell"],
            Self::HeaderCell => ["tableHeader", "table_header"],
        }
    }

    pub(crate) fn by_name(name: &str) -> Option<Self> {
        [Self::Table, Self::Row, Self::Cell, Self::HeaderCell].into_iter().find(|it| it.usual_names().contains(&name))
    }
}
