//! A phrase to look for, in any case.

pub struct Needle {
    /// In lower case.
    phrase: String,
    words: Vec<String>,
}

impl Needle {
    pub fn new(phrase: &str) -> Self {
        let phrase = phrase.to_lowercase();
        // Which sigma a capital becomes depends on the letter after it, which may be another text's.
        let words = phrase.split_whitespace().filter(|word| !word.contains(['σ', 'ς'])).map(str::to_owned).collect();
        Self { phrase, words }
    }

    pub fn is_in(&self, text: String) -> bool {
        self.lower(text).contains(&self.phrase)
    }

    /// Whether texts that were joined with nothing between them may hold the phrase.
    pub fn has_words_in(&self, letters: String) -> bool {
        let letters = self.lower(letters);
        self.words.iter().all(|word| letters.contains(word))
    }

    /// The text in lower case, as far as that matters to the phrase.
    fn lower(&self, mut text: String) -> String {
        // Only these two become ASCII in lower case. The rest of Unicode is slow to convert.
        if !text.is_ascii() && (!self.phrase.is_ascii() || text.contains('İ') || text.contains('\u{212a}')) {
            return text.to_lowercase();
        }
        text.make_ascii_lowercase();
        text
    }
}

#[cfg(test)]
mod tests {
    use super::Needle;

    #[test]
    fn a_search_finds_every_character_by_its_lower_case() {
        for letter in ('\0'..=char::MAX).filter(|letter| !letter.to_lowercase().eq([*letter])) {
            let first = String::from_iter(letter.to_lowercase().next());
            assert!(Needle::new(&format!(" {first}")).is_in(format!("É {letter}")), "{letter}");
        }
        assert!(!Needle::new("cafe").is_in("CAFÉ".into()));
    }

    #[test]
    fn joined_texts_hold_the_words_of_a_phrase_that_spans_them() {
        assert!(Needle::new("ΟΔΟΣ\tNord").has_words_in("ΟΔΟΣNORD".into()));
        assert!(!Needle::new("north pier").has_words_in("northferry".into()));
    }
}
