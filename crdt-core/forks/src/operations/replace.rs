//! Finds a phrase in a block and changes it, for the `replace` operation.

use super::splice::FlatText;
use crate::error::OperationError;
use yfork_content::{Child, Node, Schema};

/// The block with `find` changed in its text. None if the text does not hold it.
pub fn in_text(block: &Node, find: &str, with: &str, schema: &Schema) -> Result<Option<Node>, OperationError> {
    let (mut block, mut holders) = (block.clone(), Vec::new());
    text_holders(&mut block, &mut holders);
    let texts: Vec<String> = holders.iter().map(|holder| FlatText::searchable(holder, schema).text).collect();
    let Some((holder, at)) = only_match(&texts, find)? else { return Ok(None) };
    FlatText::searchable(holders[holder], schema).splice(holders[holder], [(at..at + find.len(), with)], schema);
    Ok(Some(block))
}

/// The markup with `find` changed. None if it does not hold it.
pub fn in_markup(mut markup: String, find: &str, with: &str) -> Result<Option<String>, OperationError> {
    let Some((_, at)) = only_match(std::slice::from_ref(&markup), find)? else { return Ok(None) };
    markup.replace_range(at..at + find.len(), with);
    Ok(Some(markup))
}

/// Which text holds `find`, and at which byte. Among several matches, a single whole-word one is meant.
fn only_match(texts: &[String], find: &str) -> Result<Option<(usize, usize)>, OperationError> {
    let places =
        texts.iter().enumerate().flat_map(|(index, text)| text.match_indices(find).map(move |(at, _)| (index, at)));
    let matches: Vec<(usize, usize)> = places.collect();
    let mut whole = matches.iter().copied().filter(|&(index, at)| {
        let (before, after) = (&texts[index][..at], &texts[index][at + find.len()..]);
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    });
    match (matches.len(), whole.next(), whole.next()) {
        (0 | 1, ..) => Ok(matches.first().copied()),
        (_, Some(only), None) => Ok(Some(only)),
        (count, ..) => {
            Err(OperationError::Invalid(format!("\"find\" is in the block {count} times; add the words around it")))
        }
    }
}

fn text_holders<'a>(node: &'a mut Node, found: &mut Vec<&'a mut Node>) {
    if node.children.iter().any(|child| matches!(child, Child::Text(_))) {
        found.push(node);
    } else {
        node.elements_mut().for_each(|child| text_holders(child, found));
    }
}
