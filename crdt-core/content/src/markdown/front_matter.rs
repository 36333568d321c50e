//! The block of YAML or TOML settings that a file may start with. It is kept as a code block, fences and all.

/// A file's settings, and the Markdown after them.
pub(super) struct FrontMatter<'a> {
    pub language: &'static str,
    pub text: &'a str,
    pub body: &'a str,
}

pub(super) fn find(source: &str) -> Option<FrontMatter<'_>> {
    let source = source.trim_ascii_start();
    let mut lines = source.split_inclusive('\n');
    let (language, sign, ends): (_, _, &[&str]) = match lines.next()?.trim_end() {
        "---" => ("yaml", ':', &["---", "..."]),
        "+++" => ("toml", '=', &["+++"]),
        _ => return None,
    };
    let is_end = |line: &str| ends.contains(&line.trim_end());
    let is_setting = |line: &str| {
        let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-. \"'".contains(c));
        line.split_once(sign).is_some_and(|(key, value)| is_key(key) && !value.starts_with("//"))
            || (language == "toml" && line.starts_with('['))
    };
    // A rule at the top of a file is followed by prose.
    let first = lines.clone().find(|line| !line.trim().is_empty() && !line.starts_with('#'))?;
    let is_spaced = lines.clone().next()?.trim().is_empty();
    let inside = lines.clone().take_while(|line| !is_end(line));
    let all_settings = || inside.clone().all(|line| line.starts_with([' ', '\t', '\n', '-']) || is_setting(line));
    if !is_setting(first) || (is_spaced && !all_settings()) {
        return None;
    }
    lines.find(|line| is_end(line))?;
    let (text, body) = source.split_at(source.len() - lines.map(str::len).sum::<usize>());
    Some(FrontMatter { language, text: text.trim_end(), body })
}
