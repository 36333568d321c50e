//! Which root and which editor a document has, for documents that the real bindings wrote.

use yfork_content::Editor;
use yfork_forks::layout::{self, LayoutError, Root};
use yfork_yjs::guard::Replica;
use yfork_yjs::history::Past;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/fixtures/layouts/{name}.bin", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// What a Y.Doc with these fixtures gives, having checked that its stored log gives the same.
fn locate(fixtures: &[&str], fragment: Option<&str>, editor: Option<Editor>) -> Result<Root, LayoutError> {
    let mut replica = Replica::new(1 << 40);
    fixtures.iter().for_each(|name| drop(replica.apply_one(&fixture(name), |_, _| {})));
    let (found, log) = (layout::locate(replica.doc(), fragment, editor), [replica.snapshot()]);
    assert_eq!(layout::read_past(&Past::of(&log).unwrap(), fragment, editor).map(|(root, _)| root), found);
    found
}

#[test]
fn a_layout_that_is_not_supported_is_refused_by_its_name() {
    let refused = [
        ("quill", "quill", "Quill"),
        ("lexical-v2", "root-v2", "second"),
        ("yjs14-prosemirror", "prosemirror", "Yjs 14"),
    ];
    for (name, root, cause) in refused {
        assert!(locate(&[name], None, None).unwrap_err().to_string().contains(cause), "{name}");
        for editor in Editor::ALL {
            let error = locate(&[name], Some(root), Some(editor)).unwrap_err();
            assert!(error.to_string().contains(cause), "{name} as {editor:?}: {error}");
        }
    }
}

#[test]
fn a_root_is_never_taken_for_another_editors() {
    let roots = [
        ("codemirror", "codemirror", Editor::Text),
        ("jupyter", "cells", Editor::Json),
        ("flow", "nodes", Editor::Json),
        ("lexical", "root", Editor::Lexical),
        ("slate", "content", Editor::Slate),
    ];
    for (name, root, own) in roots {
        for other in Editor::ALL.into_iter().filter(|editor| *editor != own) {
            assert_eq!(locate(&[name], Some(root), Some(other)), Err(LayoutError::WrongEditor(root.into())));
        }
    }
}
