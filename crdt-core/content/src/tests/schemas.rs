use super::*;
use serde_json::{Value, json};

fn given(name: &str) -> Schema {
    serde_json::from_str(&fixture(&format!("schemas/{name}.json"))).unwrap()
}

fn doc(content: Value) -> Result<Imported, ContentError> {
    read_document(
        json!({"type": "doc", "content": content}).to_string().as_bytes(),
        Format::Json,
        &Schema::stock(Tiptap),
    )
}

#[test]
fn the_stock_schemas_are_the_editors_own_and_survive_storage() {
    assert_eq!(Schema::stock(Tiptap), given("tiptap-starter"));
    assert_eq!(Schema::stock(BlockNote), given("blocknote"));
    let learned = rich(Tiptap).schema;
    assert_eq!(serde_json::from_value::<Schema>(json!(learned)).unwrap(), learned);
    let with_ids = given("tiptap-full");
    assert!(
        with_ids.carries_id("listItem")
            && !with_ids.carries_id("mention")
            && !Schema::full(Tiptap).carries_id("paragraph")
    );
}

#[test]
fn a_broken_schema_says_why() {
    for (nodes, cause) in [
        (json!({"text": {}}), "lacks the node type \"doc\""),
        (json!({"doc": {"content": "block+"}, "text": {}}), "names \"block\""),
        (json!({"doc": {"content": "(text"}, "text": {}}), "lacks a closing bracket"),
    ] {
        let error = serde_json::from_value::<Schema>(json!({"nodes": nodes})).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn check_finds_what_an_editor_would_delete_or_repair() {
    let text = |marks: &[&str]| json!([{"type": "text", "text": "a", "marks": marks.iter().map(|name| json!({"type": name})).collect::<Value>()}]);
    let row = |cells| json!({"type": "tableRow", "content": vec![json!({"type": "tableCell", "content": [{"type": "paragraph"}]}); cells]});
    for (block, cause) in [
        (json!({"type": "blockquote", "content": [{"type": "callout"}]}), "no \"callout\" node"),
        (json!({"type": "paragraph", "content": text(&["blink"])}), "no \"blink\" mark"),
        (json!({"type": "bulletList"}), "must hold \"listItem+\""),
        (json!({"type": "codeBlock", "content": text(&["bold"])}), "cannot have the mark"),
        (json!({"type": "paragraph", "content": text(&["bold", "code"])}), "exclude each other"),
        (json!({"type": "heading", "attrs": {"level": "2"}}), "attribute \"level\""),
        (json!({"type": "table", "content": [row(1), row(2)]}), "equally wide"),
    ] {
        let error =
            read_blocks(&block.to_string(), Format::Json, &Schema::full(Tiptap), ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn learning_allows_what_was_seen_and_little_more() {
    let schema = rich(Tiptap).schema;
    assert!(schema.has("tableHeader") && schema.is_inline("mention") && schema.carries_id("callout"));
    assert!(
        schema.allows_children("callout", ["paragraph", "paragraph"]) && !schema.allows_children("callout", ["table"])
    );
    assert!(!schema.excludes("comment--AAAAAAAA", "comment--BBBBBBBB") && schema.excludes("glossary", "code"));

    let summary = json!({"type": "summary", "content": [{"type": "text", "text": "a"}]});
    let inline_image = json!({"type": "paragraph", "content": [{"type": "image"}]});
    let schema = doc(json!([{"type": "details", "content": [summary, {"type": "body", "content": [inline_image]}]}]))
        .unwrap()
        .schema;
    assert!(schema.allows_children("details", ["summary", "body"]) && !schema.allows_children("details", ["body"]));
    assert!(!schema.allows_children("doc", ["summary"]) && !schema.allows_mark("summary", "bold"));
    assert!(schema.is_inline("image") && !schema.has("table"));
}

#[test]
fn damage_teaches_nothing() {
    assert!(matches!(
        doc(json!([{"type": "listItem", "content": [{"type": "paragraph"}]}])),
        Err(ContentError::Schema(_))
    ));
}

#[test]
fn two_schemas_have_in_common_only_what_each_accepts() {
    let (wide, stock) = (rich(Tiptap).schema, Schema::stock(Tiptap));
    let mut headless = serde_json::to_value(Schema::full(Tiptap)).unwrap();
    let nodes = headless["nodes"].as_object_mut().unwrap();
    nodes.remove("tableHeader");
    nodes["tableRow"]["content"] = "tableCell*".into();
    nodes["heading"]["marks"] = "".into();
    let headless: Schema = serde_json::from_value(headless).unwrap();
    let html = write_document(&rich(Tiptap).doc, &wide, Format::Html) + "<h1><b>a</b></h1>";
    for (own, ceiling) in [(&wide, &stock), (&stock, &wide), (&headless, &wide), (&wide, &headless)] {
        let stored = serde_json::to_string(&own.within(ceiling)).unwrap();
        let common: Schema = serde_json::from_str(&stored).unwrap();
        let doc = read_document(html.as_bytes(), Format::Html, &common).unwrap().doc;
        assert_eq!((own.check(&doc), ceiling.check(&doc)), (Ok(()), Ok(())));
        assert_eq!(common.has("table"), own.has("table") && ceiling.has("table"));
    }
}
