//! Parses the Prometheus text format for assertions.

use std::collections::BTreeMap;

pub struct Scrape {
    pub text: String,
    pub samples: Vec<Sample>,
}

#[derive(Debug)]
pub struct Sample {
    /// Without the `azure_search_` prefix.
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

impl Scrape {
    /// Panics on a sample with a timestamp, or one that is not a finite number.
    pub fn parse(text: String) -> Self {
        let samples = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(parse_sample)
            .collect();
        Self { text, samples }
    }

    pub fn find_all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Sample> {
        self.samples
            .iter()
            .filter(move |sample| sample.name == name)
    }

    /// The value of the one sample that has these labels, among others.
    pub fn get_labeled_value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let has_labels = |sample: &&Sample| {
            labels
                .iter()
                .all(|&(key, value)| sample.labels.get(key).is_some_and(|v| v == value))
        };
        let matches: Vec<_> = self.find_all(name).filter(has_labels).collect();
        assert!(matches.len() <= 1, "several samples match: {matches:?}");
        matches.first().map(|sample| sample.value)
    }

    pub fn get_value(&self, name: &str) -> Option<f64> {
        self.get_labeled_value(name, &[])
    }

    pub fn get_service_value(&self, name: &str, service: &str) -> Option<f64> {
        self.get_labeled_value(name, &[("search_service", service)])
    }

    /// `name` omits the `indexer_` prefix.
    pub fn get_indexer_value(&self, name: &str, indexer: &str) -> Option<f64> {
        self.get_labeled_value(&format!("indexer_{name}"), &[("indexer", indexer)])
    }

    pub fn is_up(&self) -> bool {
        self.get_value("up") == Some(1.0)
    }
}

fn parse_sample(line: &str) -> Sample {
    let (name, mut rest) = line.split_at(line.find(['{', ' ']).unwrap());
    let mut labels = BTreeMap::new();
    while let Some((key, quoted)) = rest
        .strip_prefix(['{', ','])
        .and_then(|rest| rest.split_once("=\""))
    {
        let mut value = String::new();
        let mut chars = quoted.chars();
        loop {
            match chars.next().unwrap() {
                '"' => break,
                '\\' => value.push(
                    chars
                        .next()
                        .map(|c| if c == 'n' { '\n' } else { c })
                        .unwrap(),
                ),
                c => value.push(c),
            }
        }
        labels.insert(key.to_owned(), value);
        rest = chars.as_str();
    }
    let value: f64 = rest
        .trim_start_matches('}')
        .trim()
        .parse()
        .unwrap_or_else(|_| panic!("bad sample: {line}"));
    assert!(value.is_finite(), "bad sample: {line}");
    Sample {
        name: name.trim_start_matches("azure_search_").to_owned(),
        labels,
        value,
    }
}
