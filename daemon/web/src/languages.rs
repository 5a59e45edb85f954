//! The page's Fluent files, for texts that leave the daemon by another way, such as notifications.

use fluent_bundle::{FluentArgs, FluentBundle, FluentResource, FluentValue};
use mahas_protocol::{Argument, Phrase, Say, Words};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::page::locale_files;

/// English, French, German, Dutch or Norwegian Bokmål.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    #[default]
    En,
    Fr,
    De,
    Nl,
    Nb,
}

impl Language {
    pub const ALL: [Self; 5] = [Self::En, Self::Fr, Self::De, Self::Nl, Self::Nb];

    /// Also the name of its folder under `page/locales`.
    pub fn code(self) -> &'static str {
        match self {
            Self::En => "en",
            Self::Fr => "fr",
            Self::De => "de",
            Self::Nl => "nl",
            Self::Nb => "nb",
        }
    }

    /// From a code as people write it, such as `FR`, `nl-BE` or `no`.
    pub fn from_code(code: &str) -> Option<Self> {
        let code = code.trim().split(['-', '_']).next()?.to_lowercase();
        let code = if ["no", "nn"].contains(&code.as_str()) { "nb" } else { &code };
        Self::ALL.into_iter().find(|language| language.code() == code)
    }

    fn date_format(self) -> &'static str {
        match self {
            Self::En => "%-d %B %Y",
            Self::Fr => "%d/%m/%Y",
            Self::De | Self::Nb => "%d.%m.%Y",
            Self::Nl => "%d-%m-%Y",
        }
    }

    fn number(self, value: f64, decimals: usize) -> String {
        let english = format!("{value:.decimals$}");
        if self == Self::En { english } else { english.replace('.', ",") }
    }
}

/// Holds all the texts of a language, so it is made when there is something to say, and not kept.
pub struct Translator {
    language: Language,
    bundle: FluentBundle<FluentResource>,
}

impl Translator {
    pub fn new(language: Language) -> Self {
        let mut bundle = FluentBundle::new(language.code().parse().into_iter().collect());
        bundle.set_use_isolating(false);
        for source in locale_files(language.code()) {
            // A test sees to it that the files hold no fault, and no id twice.
            let resource = FluentResource::try_new(source.into()).unwrap_or_else(|(understood, _)| understood);
            bundle.add_resource_overriding(resource);
        }
        Self { language, bundle }
    }

    /// The message with this id: in English if the language lacks it, and else the id itself.
    pub fn text(&self, id: &'static str, args: &[(&'static str, &dyn Say)]) -> String {
        self.fill(id, args).or_else(|| Self::new(Language::En).fill(id, args)).unwrap_or_else(|| id.into())
    }

    /// What a node said, or its English if that has no phrase that is known here.
    pub fn say(&self, words: &Words) -> String {
        let phrase = words.phrase().filter(|_| self.language != Language::En);
        phrase.and_then(|phrase| self.translate(phrase)).unwrap_or_else(|| words.to_string())
    }

    fn fill(&self, id: &'static str, args: &[(&'static str, &dyn Say)]) -> Option<String> {
        let mut phrase = Phrase::new(id, args);
        for (name, value) in args {
            // A typed value's English is in its enum, and not in the files.
            if matches!(phrase.args[*name], Argument::Phrase(_) | Argument::Clauses(_)) {
                phrase.args.insert((*name).into(), Argument::Text(self.say(&Words::of(value))));
            }
        }
        self.translate(&phrase)
    }

    fn translate(&self, phrase: &Phrase) -> Option<String> {
        let mut args = FluentArgs::new();
        for (name, argument) in &phrase.args {
            let value = match argument {
                Argument::Count(count) => FluentValue::from(*count),
                other => self.spell(other)?.into(),
            };
            args.set(name.as_ref(), value);
        }
        let mut errors = Vec::new();
        let text = self.bundle.format_pattern(self.bundle.get_message(&phrase.id)?.value()?, Some(&args), &mut errors);
        errors.is_empty().then(|| text.into_owned())
    }

    fn spell(&self, argument: &Argument) -> Option<String> {
        let language = self.language;
        Some(match argument {
            Argument::Text(text) => text.clone(),
            Argument::Count(count) => count.to_string(),
            Argument::Clauses(all) => all.iter().map(|one| self.spell(one)).collect::<Option<Vec<_>>>()?.join("; "),
            Argument::Phrase(phrase) => self.translate(phrase)?,
            Argument::Quantity { value, decimals, unit } => {
                format!("{} {unit}", language.number(*value, usize::from(*decimals))).trim_end().to_owned()
            }
            Argument::Money { amount, currency } => format!("{} {currency}", language.number(*amount, 2)),
            Argument::Date { date } => date.strftime(language.date_format()).to_string(),
        })
    }
}
