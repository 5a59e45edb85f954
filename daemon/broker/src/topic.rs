//! Topics and filters: what is valid, and what matches.

use std::str::Split;

use rumqttd::protocol;

/// MQTT lets a client disconnect on a control character or a noncharacter, and Mosquitto's do. Retained, one such
/// message would throw them out on every return.
pub(crate) fn is_text(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || matches!(c, '\u{fdd0}'..='\u{fdef}') || c as u32 & 0xfffe == 0xfffe)
}

pub(crate) fn is_topic(text: &str) -> bool {
    !text.is_empty() && protocol::valid_topic(text) && is_text(text)
}

pub(crate) fn is_filter(text: &str) -> bool {
    protocol::valid_filter(text) && is_text(text)
}

/// The name in `$share/<name>/<filter>`, and the filter. Any other text is all filter.
pub(crate) fn split_share(text: &str) -> (Option<&str>, &str) {
    let Some(rest) = text.strip_prefix("$share/") else { return (None, text) };
    let (name, filter) = rest.split_once('/').unwrap_or((rest, ""));
    (Some(name), filter)
}

/// Whether `filter` matches `other`, a topic, or everything that `other`, a filter, can match.
pub(crate) fn covers(filter: &str, other: &str) -> bool {
    // rumqttd panics on a topic that starts outside ASCII and never matches one that starts with `$`, so it gets
    // both from their first slash on.
    let [(first, rest), (other_first, other_rest)] =
        [filter, other].map(|text| text.split_at(text.find('/').unwrap_or(text.len())));
    first == "#" || (first == other_first || first == "+" && other_first != "#") && protocol::matches(other_rest, rest)
}

/// Whether some topic matches both filters.
pub(crate) fn overlaps(one: &str, other: &str) -> bool {
    let (mut ones, mut others) = (one.split('/'), other.split('/'));
    loop {
        match (ones.next(), others.next()) {
            (Some("#"), _) | (_, Some("#")) | (None, None) => return true,
            (Some(one), Some(other)) if one == other || one == "+" || other == "+" => {}
            _ => return false,
        }
    }
}

/// Like [`covers`], with the rule for subscriptions: a leading wildcard does not match a `$` topic.
pub(crate) fn matches(filter: &str, topic: &str) -> bool {
    !(topic.starts_with('$') && filter.starts_with(['+', '#'])) && covers(filter, topic)
}

/// Values filed under a filter and a key, to be found by topic. Holds nothing for filters that are gone.
///
/// Both lists are sorted. Most have one entry, for which a map would take ten times the room.
pub(crate) struct FilterTree<K, V> {
    here: Vec<(K, V)>,
    below: Vec<(Box<str>, Self)>,
}

impl<K, V> Default for FilterTree<K, V> {
    fn default() -> Self {
        Self { here: Vec::new(), below: Vec::new() }
    }
}

impl<K: Ord, V> FilterTree<K, V> {
    pub fn insert(&mut self, filter: &str, key: K, value: V) {
        let node = filter.split('/').fold(self, |node, level| {
            let place = node.place_of(level).unwrap_or_else(|place| {
                insert_tightly(&mut node.below, place, (level.into(), Self::default()));
                place
            });
            &mut node.below[place].1
        });
        match node.here.binary_search_by(|(known, _)| known.cmp(&key)) {
            Ok(place) => node.here[place].1 = value,
            Err(place) => insert_tightly(&mut node.here, place, (key, value)),
        }
    }

    fn place_of(&self, level: &str) -> Result<usize, usize> {
        self.below.binary_search_by(|(known, _)| (**known).cmp(level))
    }

    pub fn remove(&mut self, filter: &str, key: &K) {
        self.remove_below(filter.split('/'), key);
    }

    fn remove_below(&mut self, mut levels: Split<'_, char>, key: &K) {
        let Some(level) = levels.next() else {
            if let Ok(place) = self.here.binary_search_by(|(known, _)| known.cmp(key)) {
                remove_tightly(&mut self.here, place);
            }
            return;
        };
        if let Ok(place) = self.place_of(level) {
            self.below[place].1.remove_below(levels, key);
            if self.below[place].1.is_empty() {
                remove_tightly(&mut self.below, place);
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.here.is_empty() && self.below.is_empty()
    }

    /// Calls `found` for each entry whose filter [`matches`] the topic.
    pub fn visit<'a>(&'a self, topic: &str, found: &mut impl FnMut(&'a K, &'a V)) {
        self.visit_below(topic.split('/'), !topic.starts_with('$'), found);
    }

    fn visit_below<'a>(&'a self, mut levels: Split<'_, char>, wildcards: bool, found: &mut impl FnMut(&'a K, &'a V)) {
        let child = |name| self.place_of(name).ok().map(|place| &self.below[place].1);
        let wildcard = |name| child(name).filter(|_| wildcards);
        if let Some(rest) = wildcard("#") {
            rest.here.iter().for_each(|(key, value)| found(key, value));
        }
        let Some(level) = levels.next() else {
            return self.here.iter().for_each(|(key, value)| found(key, value));
        };
        for node in [child(level), wildcard("+")].into_iter().flatten() {
            node.visit_below(levels.clone(), true, found);
        }
    }
}

fn insert_tightly<T>(list: &mut Vec<T>, place: usize, entry: T) {
    // Left to itself, an empty list makes room for four.
    list.reserve_exact(usize::from(list.is_empty()));
    list.insert(place, entry);
}

fn remove_tightly<T>(list: &mut Vec<T>, place: usize) {
    list.remove(place);
    if list.len() <= list.capacity() / 4 {
        list.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    const LEVELS: [&str; 5] = ["a", "é", "", "$s", "other"];

    fn random_filter(rng: &mut fastrand::Rng) -> String {
        loop {
            let levels: Vec<_> = (0..rng.usize(1..4)).map(|_| ["a", "é", "", "$s", "+", "#"][rng.usize(..6)]).collect();
            if is_filter(&levels.join("/")) {
                return levels.join("/");
            }
        }
    }

    /// Every topic up to one level deeper than the filters go.
    fn all_topics() -> Vec<String> {
        let mut topics: Vec<String> = LEVELS.map(String::from).into();
        for shorter in 0..5 + 25 + 125 {
            topics.extend(LEVELS.map(|level| format!("{}/{level}", topics[shorter])));
        }
        topics
    }

    #[test]
    fn the_standards_examples_hold() {
        for (filter, topic, expected) in [
            ("sport/#", "sport", true),
            ("sport/+", "sport", false),
            ("sport/+", "sport/", true),
            ("+/+", "/finance", true),
            ("+", "/finance", false),
            ("#", "$SYS/load", false),
            ("+/load", "$SYS/load", false),
            ("$SYS/#", "$SYS/load", true),
            ("a", "A", false),
        ] {
            assert_eq!(matches(filter, topic), expected, "{filter} on {topic}");
        }
        assert!(["#", "/#", "+", "+/a/#", "/", "é"].into_iter().all(is_filter));
        assert!(!["", "a#", "a/#/b", "#/#", "a+", "a/\0"].into_iter().any(is_filter));
    }

    #[test]
    fn the_tree_finds_what_matching_one_by_one_finds_and_forgets_what_is_removed() {
        let (mut rng, topics) = (fastrand::Rng::with_seed(1), all_topics());
        let (mut tree, mut filters) = (FilterTree::default(), BTreeMap::new());
        for key in 0..600 {
            let filter = filters.entry(key).or_insert(random_filter(&mut rng));
            tree.insert(filter, key, ());
            if let Some((key, filter)) = filters.remove_entry(&rng.i32(0..=key)) {
                tree.remove(&filter, &key);
            }
            let (topic, mut found) = (&topics[rng.usize(..topics.len())], Vec::new());
            tree.visit(topic, &mut |key, ()| found.push(*key));
            found.sort();
            let expected = filters.iter().filter(|(_, filter)| matches(filter, topic)).map(|(key, _)| *key);
            assert_eq!(found, expected.collect::<Vec<_>>(), "{topic}");
        }
        filters.iter().for_each(|(key, filter)| tree.remove(filter, key));
        assert!(tree.is_empty());
    }

    #[test]
    fn covering_and_overlapping_agree_with_trying_every_topic() {
        let (mut rng, topics) = (fastrand::Rng::with_seed(2), all_topics());
        for _ in 0..300 {
            let (one, other) = (random_filter(&mut rng), random_filter(&mut rng));
            let shared: Vec<_> = topics.iter().filter(|t| covers(&other, t)).map(|t| covers(&one, t)).collect();
            assert_eq!(overlaps(&one, &other), shared.contains(&true), "{one} and {other}");
            assert!(!covers(&one, &other) || !shared.contains(&false), "{one} over {other}");
        }
    }
}
