//! A scrape in the text format, taken apart.

use std::collections::BTreeMap;

pub struct Scrape {
    pub text: String,
    pub series: Vec<Series>,
}

#[derive(Debug)]
pub struct Series {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

impl Scrape {
    pub fn parse(text: String) -> Self {
        let series = text.lines().filter(|line| !line.starts_with('#')).map(parse_series).collect();
        Self { text, series }
    }

    /// The series of `name` that have all of `labels`.
    pub fn matching(&self, name: &str, labels: &[(&str, &str)]) -> Vec<&Series> {
        let has =
            |series: &Series, (key, value): &(&str, &str)| series.labels.get(*key).is_some_and(|own| own == value);
        self.series
            .iter()
            .filter(|series| series.name == name && labels.iter().all(|label| has(series, label)))
            .collect()
    }

    /// The sum of the matching series, or `None` if there is none.
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        self.matching(name, labels).iter().map(|series| series.value).reduce(|sum, value| sum + value)
    }
}

fn parse_series(line: &str) -> Series {
    let (head, value) = line.rsplit_once(' ').expect("a value");
    let (name, mut rest) = head.split_once('{').unwrap_or((head, ""));
    let mut labels = BTreeMap::new();
    while let Some((key, quoted)) = rest.trim_start_matches(',').split_once("=\"") {
        let mut characters = quoted.chars();
        let mut text = String::new();
        loop {
            text.push(match characters.next().expect("a closing quote") {
                '"' => break,
                '\\' => characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }).unwrap(),
                plain => plain,
            });
        }
        labels.insert(key.to_owned(), text);
        rest = characters.as_str();
    }
    Series { name: name.to_owned(), labels, value: value.parse().expect("a number") }
}
