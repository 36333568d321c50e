//! How much of a long document an instruction is about.
//!
//! A preset knows, and for a prompt the model says. The English phrases here only spare that call where the prompt leaves
//! no doubt, and stand in for a model that does not say.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// One place, or a few.
    Here,
    /// Every block is to be rewritten or checked.
    Everywhere,
    /// All must be read in order to write in one place, as for a summary.
    Overview,
    /// The blocks that have comments. No model can choose it.
    #[serde(skip)]
    Commented,
    /// What an earlier run left unfinished.
    Rest,
}

const REWRITING_VERBS: &str = "translate rewrite rephrase proofread correct fix replace simplify shorten improve";
const WHOLES: &str = "document doc page text file thing";
const PLACES: &str =
    "paragraph sentence section chapter list table row item line title heading intro introduction conclusion";
const RESUMING_WORDS: &str = "continue resume finish carry go keep on going with do the rest remainder it please";

fn words(prompt: &str) -> Vec<String> {
    prompt.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl Reach {
    /// What a model said in the input of its edit, which may be cut off.
    pub fn declared_in(input: &str) -> Option<Self> {
        let (_, after_key) = input.split_once(r#""reach""#)?;
        let value = after_key.trim_start().strip_prefix(':')?;
        serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
    }

    /// The reach of a prompt such as "Translate the whole document" or "Go on with the rest".
    pub fn stated_by(prompt: &str) -> Option<Self> {
        let mut words = words(prompt);
        words.retain(|word| word != "please");
        let verb = words.first()?;
        if words.iter().all(|word| is_among(word, RESUMING_WORDS)) {
            return Some(Self::Rest);
        }
        let has_no_object = verb == "translate" && words.get(1).is_none_or(|word| is_among(word, "to into"));
        (has_no_object || (is_among(verb, REWRITING_VERBS) && names_everything(&words))).then_some(Self::Everywhere)
    }
}

/// Whether a prompt has a phrase such as "everywhere" or "the whole document", and names no single place.
fn names_everything(words: &[String]) -> bool {
    let is_object = matches!(words, [_, this, whole, rest @ ..] if is_among(this, "this the") && is_among(whole, WHOLES)
        && rest.first().is_none_or(|next| is_among(next, "to into for")));
    let is_whole = |pair: &[String]| match pair[0].as_str() {
        "whole" | "entire" => is_among(&pair[1], WHOLES),
        word => is_among(word, "every each") && is_among(&pair[1], PLACES),
    };
    let is_everywhere = words.iter().any(|word| is_among(word, "everywhere everything throughout"));
    !names_a_place(words) && (is_object || is_everywhere || words.windows(2).any(is_whole))
}

/// "The last paragraph" is one place, and "every paragraph" is not.
fn names_a_place(words: &[String]) -> bool {
    words.windows(2).any(|pair| is_among(&pair[1], PLACES) && !is_among(&pair[0], "every each"))
}

/// A weaker sign than [`Reach::stated_by`], for when the model has made edits and has not said how far they reach.
pub fn hints_at_everything(prompt: &str) -> bool {
    let words = words(prompt);
    names_everything(&words) || (!names_a_place(&words) && words.iter().any(|word| is_among(word, "every all each")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_states_its_reach_only_beyond_doubt() {
        for prompt in [
            "Translate into French.",
            "Please rewrite the WHOLE document",
            "Replace a with b everywhere",
            "Proofread this doc",
        ] {
            assert_eq!(Reach::stated_by(prompt), Some(Reach::Everywhere), "{prompt}");
        }
        assert_eq!(Reach::stated_by("Continue with the rest!"), Some(Reach::Rest));
        for prompt in [
            "Summarise the whole document",
            "Translate the title",
            "Rewrite the whole paragraph",
            "Fix everything in this table",
            "Fix the document title",
            "Rewrite every sentence in the last section",
            "Continue writing",
            "",
        ] {
            assert_eq!(Reach::stated_by(prompt), None, "{prompt}");
        }
    }

    #[test]
    fn reads_a_declaration_in_a_cut_input_but_not_in_a_block() {
        assert_eq!(Reach::declared_in(r#"{"reach" : "everywhere","operations":[{"ty"#), Some(Reach::Everywhere));
        assert_eq!(Reach::declared_in(r#"{"operations":[{"block":"\"reach\":\"here\""}]}"#), None);
    }
}
