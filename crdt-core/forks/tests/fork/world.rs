//! One shared document with a fork, a store and a viewer. Every frame that the viewer gets is checked.

use crate::stored_view::stored_view;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use yfork_content::{Child, Editor, Format, Node, Schema, read_document, write_document};
use yfork_forks::layout::{self, Root};
use yfork_forks::*;
use yfork_yjs::guard::{Incoming, Replica};
use yrs::updates::decoder::Decode;
use yrs::{Doc, OffsetKind, Options, ReadTxn, Transact, TransactionMut, Update, XmlFragmentRef};

pub const FORK: &str = "fork";
const SERVER: u64 = 1 << 40;

pub struct World {
    pub replica: Replica,
    pub forks: Forks,
    pub schema: Schema,
    pub root: Root,
    pub teammate: Doc,
    pub viewer: Doc,
    pub store: BTreeMap<(String, String), Vec<u8>>,
    /// How often the server has written late typing again.
    pub rescued: usize,
    removals: Vec<Removal>,
    loads: u8,
    edited: bool,
}

pub fn client(id: u64, tidies: bool) -> Doc {
    let options = Options::with_client_id(yrs::ClientID::new(id));
    Doc::with_options(Options { offset_kind: OffsetKind::Utf16, cleanup_formatting: tidies, ..options })
}

/// Says whether the client wrote anything of its own.
pub fn receive(doc: &Doc, update: &[u8]) -> bool {
    let mut txn = doc.transact_mut();
    txn.apply_update(Update::decode_v1(update).unwrap()).unwrap();
    assert!(txn.store().pending_update().is_none(), "an update lacks what it builds on");
    txn.commit();
    !txn.cleanups().is_empty()
}

pub fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn import(schema: &Schema, html: &str) -> Vec<u8> {
    let doc = read_document(html.as_bytes(), Format::Html, schema).unwrap().doc;
    layout::encode(&doc, schema, "default", &mut StdRng::seed_from_u64(0))
}

impl World {
    pub fn tiptap(html: &str) -> Self {
        Self::of(Schema::full(Editor::Tiptap), html)
    }

    pub fn blocknote(html: &str) -> Self {
        Self::of(Schema::full(Editor::BlockNote), html)
    }

    pub fn of(schema: Schema, html: &str) -> Self {
        Self::new(&import(&schema, html), ForkOptions { schema: Some(schema), ..ForkOptions::default() }, 1 << 30)
    }

    pub fn new(update: &[u8], options: ForkOptions, teammate: u64) -> Self {
        let mut replica = Replica::new(SERVER);
        replica.apply_one(update, |_, _| {});
        let mut forks = Forks::new([0; 32]);
        forks.open(replica.doc(), FORK, options).unwrap();
        let fork = forks.fork(replica.doc(), FORK).unwrap();
        let (schema, root) = (fork.schema().clone(), fork.root().clone());
        drop(fork);
        let (teammate, viewer) = (client(teammate, false), Doc::new());
        receive(&teammate, update);
        let mut world = Self {
            replica,
            forks,
            schema,
            root,
            teammate,
            viewer,
            store: BTreeMap::new(),
            rescued: 0,
            removals: Vec::new(),
            loads: 0,
            edited: false,
        };
        world.watch();
        world
    }

    pub fn fork(&mut self) -> Fork<'_> {
        self.forks.fork(self.replica.doc(), FORK).unwrap()
    }

    /// Starts a fresh viewer, which tidies formats as Yjs does.
    pub fn watch(&mut self) {
        self.viewer = self.bystander();
        receive(&self.viewer, &self.replica.snapshot());
        let overlay = self.fork().overlay();
        receive(&self.viewer, &overlay);
        self.frame(None);
    }

    pub fn frame(&mut self, shared: Option<&[u8]>) {
        let frame = self.fork().frame(shared);
        frame.update.as_deref().or(shared).inspect(|update| _ = receive(&self.viewer, update));
        self.save();
        self.check_view();
    }

    pub fn save(&mut self) {
        for Record { fork, key, value } in self.forks.take_records() {
            match value {
                Some(value) => _ = self.store.insert((fork, key), value),
                None if key == Record::ALL => self.store.retain(|(owner, _), _| *owner != fork),
                None => _ = self.store.remove(&(fork, key)),
            }
        }
    }

    /// The view is valid, repeats no id, and without its insertions is the shared document.
    fn check_view(&self) {
        let view = self.view();
        if self.is_embedded() {
            let shared = stored_view(self.replica.doc(), &self.root.fragment);
            return assert_eq!(resolve(&view, &|_| false), shared, "the view only adds");
        }
        assert_eq!(resolve(&view, &|_| false), self.shared(), "the view only adds");
        let plain = unmarked(&view);
        if !plain.children.is_empty() {
            self.schema.check(&plain).unwrap_or_else(|error| panic!("{error}: {view:?}"));
        }
        let mut ids = Vec::new();
        visit(&view, &mut |node| {
            ids.extend(node.attrs.get("id").filter(|_| node.name != "mention").map(Value::to_string))
        });
        ids.sort();
        assert!(ids.windows(2).all(|pair| pair[0] != pair[1]), "an id is used twice: {ids:?}");
    }

    /// Restarts the server from what it has stored.
    pub fn reload(&mut self) {
        self.save();
        self.loads += 1;
        let snapshot = self.replica.snapshot();
        self.replica = Replica::load(SERVER + u64::from(self.loads), Default::default(), [&snapshot[..]]).unwrap();
        let (forks, unreadable) = Forks::load(self.records().into_iter().rev(), [self.loads; 32]);
        assert_eq!(unreadable, [""; 0]);
        self.forks = forks;
        self.watch();
    }

    pub fn records(&self) -> Vec<Record> {
        self.store.clone().into_iter().map(|((fork, key), value)| Record { fork, key, value: Some(value) }).collect()
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut TransactionMut, &XmlFragmentRef)) {
        let relayed = self.edit_unwatched(edit);
        self.frame(relayed.as_deref());
    }

    /// The teammate makes an edit, and the viewer is not told. Gives what the server relays.
    pub fn edit_unwatched(&mut self, edit: impl FnOnce(&mut TransactionMut, &XmlFragmentRef)) -> Option<Vec<u8>> {
        let root = self.teammate.get_or_insert_xml_fragment(self.root.fragment.as_str());
        self.edited = true;
        let mut txn = self.teammate.transact_mut();
        edit(&mut txn, &root);
        let update = txn.encode_update_v1();
        drop(txn);
        self.apply(&update)
    }

    /// The server takes an update, and nobody is told. Gives what it relays of that.
    pub fn apply(&mut self, update: &[u8]) -> Option<Vec<u8>> {
        let mut moved = Vec::from_iter(self.removals.iter().flat_map(Removal::moved_text));
        moved.sort_unstable();
        self.replica.watch_moved_text(moved.into());
        let mut outcome = self.forks.apply(&mut self.replica, [Incoming { sender: 0, update }]);
        let (rescued, removal) = rescue(&mut self.forks, &mut self.replica, &mut outcome, self.removals.iter());
        self.rescued += rescued.len();
        self.removals.extend(removal);
        outcome.update
    }

    /// Applies operations, and the viewer is not told.
    pub fn call_unwatched(&mut self, base: &str, operations: Value) -> CallReport {
        let mut fork = self.fork();
        fork.begin(Some(base), Format::Html).unwrap();
        fork.write(json!({ "operations": operations }).to_string().as_bytes());
        fork.end()
    }

    /// Accepts changes that must be pending, and nobody is told.
    pub fn accept_unwatched(&mut self, ids: &[String]) {
        let options = AcceptOptions { ids: Some(ids), ..AcceptOptions::default() };
        self.removals.extend(self.forks.accept(&mut self.replica, FORK, &options).unwrap().removal);
    }

    /// Some client sends the server an update.
    pub fn receive(&mut self, update: &[u8]) {
        let relayed = self.apply(update);
        self.frame(relayed.as_deref());
    }

    fn bystander(&self) -> Doc {
        let doc = client(1 << 31, true);
        match self.root.editor {
            Editor::Text => _ = doc.get_or_insert_text(self.root.fragment.as_str()),
            _ => _ = doc.get_or_insert_xml_fragment(self.root.fragment.as_str()),
        }
        doc
    }

    pub fn read(&mut self) -> BlockPage {
        self.fork().read(&ReadQuery { limit: usize::MAX, ..ReadQuery::default() }).unwrap()
    }

    pub fn ids(&mut self) -> Vec<String> {
        self.read().blocks.into_iter().map(|block| block.id).collect()
    }

    pub fn preview(&mut self) -> String {
        let blocks = self.read().blocks.into_iter();
        blocks.map(|block| format!("{}{}", "→".repeat(block.depth), block.block.as_str().unwrap())).collect()
    }

    /// Streams a tool input in chunks of these sizes, with a frame after each.
    pub fn stream(
        &mut self,
        input: &str,
        base: Option<&str>,
        format: Format,
        sizes: impl Iterator<Item = usize>,
    ) -> CallReport {
        self.fork().begin(base, format).unwrap();
        let mut rest = input.as_bytes();
        for size in sizes {
            let (chunk, after) = rest.split_at(size.min(rest.len()));
            self.fork().write(chunk);
            self.frame(None);
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
        let report = self.fork().end();
        self.frame(None);
        report
    }

    /// Applies operations made from the latest read. Gives each one's suggestions or error code.
    pub fn call(&mut self, operations: Value) -> Vec<Result<Vec<String>, &'static str>> {
        self.call_from(None, Format::Html, operations)
    }

    pub fn call_from(
        &mut self,
        base: Option<&str>,
        format: Format,
        operations: Value,
    ) -> Vec<Result<Vec<String>, &'static str>> {
        let report = self.stream(&json!({ "operations": operations }).to_string(), base, format, std::iter::repeat(7));
        assert_eq!(report.error, None);
        report.results.into_iter().map(|result| result.map(|it| it.suggestions).map_err(|error| error.code())).collect()
    }

    pub fn suggestions(&mut self) -> Vec<SuggestionView> {
        self.fork().suggestions().into_iter().map(Arc::unwrap_or_clone).collect()
    }

    pub fn statuses(&mut self) -> Vec<Status> {
        self.suggestions().iter().map(|suggestion| suggestion.status).collect()
    }

    pub fn accept(&mut self, ids: Option<&[String]>, on_conflict: OnConflict) -> Result<Acceptance, ForkError> {
        let bystander = self.bystander();
        receive(&bystander, &self.replica.snapshot());
        let acceptance = self.forks.accept(
            &mut self.replica,
            FORK,
            &AcceptOptions { ids, on_conflict, lists_texts: true, ..AcceptOptions::default() },
        )?;
        let update = acceptance.merged.as_ref().map(|(update, _)| &update[..]);
        if let Some(update) = update {
            receive(&self.teammate, update);
            // yrs, which plays the teammate, leaves such formats itself.
            assert!(self.edited || !receive(&bystander, update), "the accept left formats for a viewer to tidy");
        }
        self.frame(update);
        assert_eq!(layout::read(&self.teammate, &self.root).unwrap(), self.shared());
        Ok(acceptance)
    }

    /// Accepts everything, which must give what the preview showed. Gives the document as HTML.
    pub fn accept_all(&mut self) -> String {
        let preview = self.preview();
        self.accept(None, OnConflict::Fail).unwrap();
        assert_eq!(self.preview(), preview);
        self.html()
    }

    pub fn shared(&self) -> Node {
        let (shared, log) = (layout::read(self.replica.doc(), &self.root).unwrap(), [self.replica.snapshot()]);
        let past = yfork_yjs::history::Past::of(&log).unwrap();
        assert_eq!(layout::read_past(&past, Some(&self.root.fragment), Some(self.root.editor)).unwrap().1, shared);
        shared
    }

    fn is_embedded(&self) -> bool {
        matches!(self.root.editor, Editor::Lexical | Editor::Slate)
    }

    pub fn view(&self) -> Node {
        if self.is_embedded() {
            return stored_view(&self.viewer, &self.root.fragment);
        }
        layout::read(&self.viewer, &self.root).unwrap()
    }

    pub fn html(&self) -> String {
        self.html_of(&self.shared())
    }

    pub fn html_of(&self, doc: &Node) -> String {
        write_document(doc, &self.schema, Format::Html).replace('\n', "")
    }

    /// The view's text, with `[-struck-]` and `[+inserted+]` parts and `|` between text blocks.
    pub fn marked(&self) -> String {
        let mut lines = Vec::new();
        spell(&self.view(), None, &self.schema, &mut lines);
        lines.join("|").replace("+][+", "").replace("-][-", "")
    }
}

fn spell<'a>(node: &'a Node, outer: Option<&'a str>, schema: &Schema, lines: &mut Vec<String>) {
    let flagged = outer.or(flag(node).map(|(_, kind)| kind));
    if schema.is_textblock(&node.name) {
        lines.push(String::new());
    }
    for child in &node.children {
        match child {
            Child::Element(inner) => spell(inner, flagged, schema, lines),
            Child::Text(span) => lines.last_mut().unwrap().push_str(&match flagged {
                _ if span.marks.contains_key("insertion") => format!("[+{}+]", span.text),
                _ if span.marks.contains_key("deletion") || flagged == Some("delete") => format!("[-{}-]", span.text),
                _ => span.text.clone(),
            }),
        }
    }
}

pub fn visit(node: &Node, look: &mut impl FnMut(&Node)) {
    look(node);
    node.elements().for_each(|child| visit(child, look));
}

pub fn flag(node: &Node) -> Option<(&str, &str)> {
    let flag = node.attrs.get("suggestion")?;
    flag["change"].as_str().zip(flag["type"].as_str())
}

/// A view with the changes that `accepts` names carried out, and the others taken back.
pub fn resolve(view: &Node, accepts: &impl Fn(&str) -> bool) -> Node {
    filter(view, &|id, inserted| accepts(id) == inserted)
}

fn unmarked(view: &Node) -> Node {
    filter(view, &|_, _| true)
}

fn filter(view: &Node, keeps: &impl Fn(&str, bool) -> bool) -> Node {
    let mut node = Node { children: Vec::new(), ..view.clone() };
    node.attrs.remove("suggestion");
    for child in &view.children {
        match child {
            Child::Element(inner) if flag(inner).is_some_and(|(id, kind)| !keeps(id, kind == "insert")) => {}
            Child::Element(inner) => {
                let inner = filter(inner, keeps);
                node.children.extend(
                    (inner.name != "blockGroup" || !inner.children.is_empty()).then_some(Child::Element(inner)),
                );
            }
            Child::Text(span) => {
                let mut marks = span.marks.clone();
                let mut kept = |key, inserted| {
                    marks.remove(key).is_none_or(|mark| keeps(mark["change"].as_str().unwrap(), inserted))
                };
                if kept("insertion", true) & kept("deletion", false) {
                    node.push_text(&span.text, &marks);
                }
            }
        }
    }
    node
}
