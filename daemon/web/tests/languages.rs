//! The Fluent files against each other, and against the code that uses them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fluent_syntax::ast::{Entry, Expression, InlineExpression, Pattern, PatternElement};
use mahas_protocol::{Argument, Home, Kwh, Money, Phrase, Words};
use mahas_web::{Language, Translator};

/// Each id with the names of its arguments.
type Texts = BTreeMap<String, BTreeSet<String>>;

fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let (mut found, mut pending) = (Vec::new(), vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)]);
    while let Some(path) = pending.pop() {
        if path.is_dir() && !["vendor", "node_modules", "target"].iter().any(|name| path.ends_with(name)) {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|found| found == extension) {
            found.push((path.clone(), fs::read_to_string(path).unwrap()));
        }
    }
    found
}

fn note_arguments(pattern: &Pattern<&str>, names: &mut BTreeSet<String>) {
    for element in &pattern.elements {
        let PatternElement::Placeable { expression } = element else { continue };
        let (Expression::Inline(inline) | Expression::Select { selector: inline, .. }) = expression;
        if let InlineExpression::VariableReference { id } = inline {
            names.insert(id.name.into());
        }
        if let Expression::Select { variants, .. } = expression {
            variants.iter().for_each(|variant| note_arguments(&variant.value, names));
        }
    }
}

fn translated(language: Language) -> Texts {
    let mut texts = Texts::new();
    for (path, source) in files(&format!("page/locales/{}", language.code()), "ftl") {
        let resource = fluent_syntax::parser::parse(source.as_str());
        for entry in resource.unwrap_or_else(|(_, faults)| panic!("{path:?}: {faults:?}")).body {
            let Entry::Message(message) = entry else { continue };
            let (id, mut names) = (message.id.name, BTreeSet::new());
            note_arguments(&message.value.expect(id), &mut names);
            assert!(texts.insert(id.into(), names).is_none(), "{path:?} repeats {id}");
        }
    }
    texts
}

/// The variants of every `phrases!` in the product, found in its source so that no list of them can fall behind.
fn declared() -> Texts {
    let mut texts = Texts::new();
    for (_, source) in [files("../../agents", "rs"), files("..", "rs")].concat() {
        let lines = source.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        let code = lines.collect::<Vec<_>>().join(" ").replace("\\\"", "");
        for block in code.split("#[cfg(test)] mod tests {").next().unwrap().split(concat!("::phrases", "! {")).skip(1) {
            let (name, variants) = block.split_once("enum ").unwrap().1.split_once(" {").unwrap();
            // What stands between the English texts is `, Variant { field: Type } =`, and at the end `, }`.
            let heads = variants.split('"').step_by(2).map(|head| head.trim_matches([',', ' ', '=']));
            for head in heads.take_while(|head| !head.starts_with('}')) {
                let (variant, fields) = head.split_once(" {").unwrap_or((head, ""));
                let fields = fields.split(',').filter_map(|field| Some(field.split_once(':')?.0.trim().to_owned()));
                let id = format!("{name}-{variant}");
                assert!(texts.insert(id.clone(), fields.collect()).is_none(), "two enums declare {id}");
            }
        }
    }
    texts
}

#[test]
fn every_language_has_every_text_with_the_same_arguments() {
    let (english, declared) = (translated(Language::En), declared());
    assert_eq!(declared["Reason-SetToHold"], ["edge".into(), "setpoint".into()].into());
    assert!(english.keys().all(|id| !declared.contains_key(id)), "a variant's English belongs in its enum alone");
    let expected: BTreeSet<_> = english.into_iter().chain(declared).collect();
    for language in Language::ALL.into_iter().filter(|&language| language != Language::En) {
        let found: BTreeSet<_> = translated(language).into_iter().collect();
        let (lacking, spare): (Vec<_>, Vec<_>) =
            (expected.difference(&found).collect(), found.difference(&expected).collect());
        assert!(lacking.is_empty() && spare.is_empty(), "{language:?} lacks {lacking:?}, and has {spare:?}");
    }
}

#[test]
fn every_variant_renders_with_all_that_it_mentions() {
    let declared = declared();
    for language in Language::ALL.into_iter().filter(|&language| language != Language::En) {
        let translator = Translator::new(language);
        for (id, names) in &declared {
            let args = names.iter().map(|name| (name.clone().into(), Argument::Text(format!("<{name}>")))).collect();
            let text = translator.say(&Words::new("English".into(), Some(Phrase { id: id.clone().into(), args })));
            let is_whole = names.iter().all(|name| text.contains(&format!("<{name}>")));
            assert!(text != "English" && is_whole, "{language:?} {id}: {text}");
        }
    }
}

#[test]
fn every_text_that_the_page_asks_for_exists() {
    let (english, mut asked) = (translated(Language::En), 0);
    for (path, source) in files("page", "js") {
        let is_call = |at: &usize| !source[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '.');
        for at in source.match_indices("t(").map(|(at, _)| at).filter(is_call) {
            let Some(quoted) = source[at + "t(".len()..].trim_start().strip_prefix('"') else { continue };
            let id = quoted.split('"').next().unwrap();
            assert!(english.contains_key(id), "{path:?} asks for {id}");
            asked += 1;
        }
    }
    assert!(asked > 0);
}

#[test]
fn numbers_and_days_are_local_and_the_unknown_stays_english() {
    let home = Home::in_zone(jiff::tz::TimeZone::UTC);
    let when = |time: &str| home.when(time.parse().unwrap(), "2026-01-05T12:00Z".parse().unwrap());
    let (english, german) = (Translator::new(Language::En), Translator::new(Language::De));
    let time =
        |translator: &Translator, value: &dyn mahas_protocol::Say| translator.text("tomorrow-at", &[("time", value)]);
    assert_eq!(time(&german, &Kwh(2.54)), "morgen 2,5 kWh");
    assert_eq!(time(&german, &home.amount(Money(1.5))), "morgen 1,50 EUR");
    assert_eq!(time(&german, &when("2026-01-06T07:30Z")), "morgen Dienstag, 07:30 Uhr");
    assert_eq!(time(&english, &when("2026-01-06T07:30Z")), "tomorrow Tuesday 07:30");
    assert_eq!(german.say(&Words::of(when("2026-03-01T07:30Z"))), "01.03.2026, 07:30 Uhr");
    for id in ["Courier-Lost", "Reason-SetToHold"] {
        assert_eq!(german.say(&Words::new("its own words".into(), Some(Phrase::new(id, &[])))), "its own words");
    }
}

#[test]
fn a_language_is_read_as_people_write_it() {
    let read = ["FR", " nl-BE", "no", "nb_NO", "sv", ""].map(Language::from_code);
    assert_eq!(read, [Some(Language::Fr), Some(Language::Nl), Some(Language::Nb), Some(Language::Nb), None, None]);
}
