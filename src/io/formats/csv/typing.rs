//! The types of a table's columns, from what all of its files show.

use std::collections::{BTreeMap, HashMap};

use super::dialect::Settings;
use super::kinds::{Context, Evidence, Kind};
use super::survey::Survey;

type Kinds = HashMap<String, Kind>;

pub(super) struct Typing {
    whole: Kinds,
    /// Files with another delimiter come from another program, which may have another decimal sign too.
    by_delimiter: BTreeMap<u8, Kinds>,
}

impl Typing {
    pub(super) fn new(surveys: &[Survey], settings: &Settings) -> Self {
        let mut groups: BTreeMap<u8, Vec<&Survey>> = BTreeMap::new();
        surveys.iter().for_each(|survey| groups.entry(survey.dialect.syntax.delimiter).or_default().push(survey));
        let by_delimiter = groups.into_iter().map(|(delimiter, group)| (delimiter, kinds(&group, settings))).collect();
        Self { whole: kinds(&Vec::from_iter(surveys), settings), by_delimiter }
    }

    /// Its data type is the same for every delimiter.
    pub(super) fn kind(&self, name: &str, delimiter: u8) -> Kind {
        let whole = self.whole.get(name).cloned().unwrap_or(Kind::Text);
        let each = || self.by_delimiter.values().filter_map(|kinds| kinds.get(name));
        let is_float = |kind: &&Kind| matches!(kind, Kind::Float { .. });
        if each().any(|kind| is_float(&kind)) && each().all(|kind| kind.data_type().is_numeric()) {
            let own = self.by_delimiter[&delimiter].get(name).filter(is_float).cloned();
            return own.unwrap_or(Kind::Float { has_decimal_comma: false, is_plain: false });
        }
        let doubt = each().find(|kind| matches!(kind, Kind::Doubtful(_))).filter(|_| is_float(&&whole));
        doubt.cloned().unwrap_or(whole)
    }
}

/// Those of the columns that have a value.
fn kinds(surveys: &[&Survey], settings: &Settings) -> Kinds {
    let mut evidence: HashMap<&String, Evidence> = HashMap::new();
    for (name, found) in surveys.iter().flat_map(|survey| survey.dialect.names.iter().zip(&survey.evidence)) {
        evidence.entry(name).or_default().merge(found);
    }
    let has_semicolons = surveys.iter().all(|survey| survey.dialect.syntax.delimiter == b';');
    let context = Context::new(evidence.values(), has_semicolons, settings);
    let filled = evidence.into_iter().filter(|(_, evidence)| evidence.has_value());
    filled.map(|(name, evidence)| (name.clone(), evidence.kind(&context))).collect()
}
