//! The instructions that an editor's menu offers.

use super::reach::Reach;

pub struct Preset {
    pub name: &'static str,
    /// What the person sees as the run's prompt.
    pub label: &'static str,
    /// What the model reads.
    pub instruction: &'static str,
    pub reach: Reach,
}

pub const SPELLING: Preset = Preset {
    name: "spelling",
    reach: Reach::Everywhere,
    label: "Fix spelling",
    instruction: "Fix the mistakes in spelling, grammar and punctuation. Change nothing else.",
};

/// Its run may only comment.
pub const REVIEW: Preset = Preset {
    name: "review",
    reach: Reach::Everywhere,
    label: "Review",
    instruction: "Review the text as a careful editor would, with comment operations only. Comment on what is wrong, \
                  unclear, inconsistent or missing, and say briefly what would be better. Quote the fewest words that \
                  show the place. Leave out praise, and what the draft's comments already say.",
};

/// A follow-up, which menus do not offer.
pub const ADDRESS: Preset = Preset {
    name: "address",
    reach: Reach::Commented,
    label: "Address the comments",
    instruction: "Address the draft's comments: make the edits to the text that they ask for. If one cannot be dealt \
                  with by an edit, or needs a fact that you lack, answer it briefly and invent nothing.",
};

pub const PRESETS: [Preset; 8] = [
    SPELLING,
    Preset {
        name: "improve",
        reach: Reach::Everywhere,
        label: "Improve writing",
        instruction: "Improve the writing: make it clear, direct and easy to read. Keep its meaning, facts and tone.",
    },
    Preset {
        name: "shorten",
        reach: Reach::Everywhere,
        label: "Make shorter",
        instruction: "Make the text shorter, by about a third. Keep every point that matters.",
    },
    Preset {
        name: "lengthen",
        reach: Reach::Everywhere,
        label: "Make longer",
        instruction: "Make the text longer by developing what it says, in the same voice. Invent no facts.",
    },
    Preset {
        name: "translate",
        reach: Reach::Everywhere,
        label: "Translate into {language}",
        instruction: "Translate the text into {language}, in place. Leave names, code and URLs as they are.",
    },
    Preset {
        name: "summarise",
        reach: Reach::Overview,
        label: "Summarise",
        instruction: "Add a short summary as new blocks: after the selection if there is one, otherwise of the whole \
                      document at the cursor or the end. Leave the existing text as it is.",
    },
    Preset {
        name: "continue",
        reach: Reach::Here,
        label: "Continue writing",
        instruction: "Continue writing for a paragraph or two in the same voice, from the selection or the cursor, \
                      otherwise from the end. Leave the existing text as it is.",
    },
    REVIEW,
];
