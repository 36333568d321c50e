//! Tells English from other languages, by the short words that no text can do without.

use std::borrow::Cow;
use std::ops::AddAssign;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Words that are common in English, and in no other language that is written with its letters.
const ENGLISH: &str = "the and that this with from have has had were been are you your they their there which would should could \
                       not but what when who how about into our its it she his him them these those than then more some any \
                       can does did because after before only very please each other out up by if at to of is we";

/// Words that are common in French, German, Dutch, Spanish, Portuguese, Italian, the Nordic languages, Finnish, Polish,
/// Czech, Romanian, Turkish, Indonesian, Malay and Tagalog, and that are not English.
const FOREIGN: &str = "le la les un une des du de et est sont dans avec pas que qui ce cette ces nous vous je il elle votre notre \
                       sur au aux mais ou der das und ist sind nicht ein eine einen einer mit auf von zu im dem den sich sie wir \
                       ich auch oder aber wird bei nach bitte het een van niet zijn voor op dat ook naar wij ik je el los las \
                       una es por para del en y su se muy como pero este esta um uma os da em com ao mais di che gli della \
                       sono questo non per och att det som har inte jag og er ikke til av ett med ja ei oli nie jest na w z \
                       si cu ve bir bu dan yang ini itu dengan untuk tidak dari saya ke ada kami ang ng mga sa";

/// Whether each of those words is English.
static IS_ENGLISH: LazyLock<FxHashMap<&str, bool>> = LazyLock::new(|| {
    let english = ENGLISH.split_whitespace().map(|word| (word, true));
    english.chain(FOREIGN.split_whitespace().map(|word| (word, false))).collect()
});

/// The signs of a text's language.
#[derive(Clone, Copy, Default)]
pub struct LanguageSigns {
    english: usize,
    foreign: usize,
}

impl LanguageSigns {
    pub fn of(text: &str) -> Self {
        let mut signs = Self::default();
        let words =
            text.split(|c: char| !c.is_alphabetic() && !matches!(c, '\'' | '’')).filter(|word| !word.is_empty());
        for word in words {
            let is_plain = word.bytes().all(|byte| byte.is_ascii_lowercase());
            let lower = if is_plain { Cow::from(word) } else { word.to_lowercase().into() };
            // Names keep their accents in English, but other words rarely have any.
            let has_foreign_letter = !is_plain && lower == word && word.chars().any(|c| ('à'..='ɏ').contains(&c));
            let is_english = IS_ENGLISH.get(&*lower).copied();
            signs.english += usize::from(is_english == Some(true));
            signs.foreign += usize::from(has_foreign_letter || is_english == Some(false));
        }
        signs
    }

    /// None if the text is too short to tell.
    pub fn is_english(self) -> Option<bool> {
        (self.english != self.foreign).then_some(self.english > self.foreign)
    }
}

impl AddAssign for LanguageSigns {
    fn add_assign(&mut self, other: Self) {
        self.english += other.english;
        self.foreign += other.foreign;
    }
}
