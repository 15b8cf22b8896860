//! Whose a program is, and the choice of one by that.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Where a process runs, as far as that is known. Part of the JSON contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub namespace: Option<Arc<str>>,
    pub pod: Option<Arc<str>>,
    /// Its name in a pod, and elsewhere the start of its id.
    pub container: Option<Arc<str>>,
    pub hpc_job: Option<Arc<str>>,
}

pub static NO_OWNER: Owner = Owner { namespace: None, pod: None, container: None, hpc_job: None };

impl Owner {
    pub const LABELS: [&str; 4] = ["namespace", "pod", "container", "hpc_job"];

    /// In the order of [`Self::LABELS`], and empty where unknown.
    pub fn from_values(values: [&str; 4]) -> Self {
        let [namespace, pod, container, hpc_job] = values.map(|value| (!value.is_empty()).then(|| value.into()));
        Self { namespace, pod, container, hpc_job }
    }

    pub fn values(&self) -> [&str; 4] {
        [&self.namespace, &self.pod, &self.container, &self.hpc_job].map(|value| value.as_deref().unwrap_or_default())
    }

    /// Those that are known.
    pub fn labels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        Self::LABELS.into_iter().zip(self.values()).filter(|(_, value)| !value.is_empty())
    }

    pub fn is_known(&self) -> bool {
        self.labels().next().is_some()
    }
}

/// `pod ml/trainer-0, container main`
impl fmt::Display for Owner {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let namespace = self.namespace.as_ref().map_or(String::new(), |namespace| format!("{namespace}/"));
        let parts = [
            self.pod.as_ref().map(|pod| format!("pod {namespace}{pod}")),
            self.container.as_ref().map(|container| format!("container {container}")),
            self.hpc_job.as_ref().map(|job| format!("job {job}")),
        ];
        out.write_str(&Vec::from_iter(parts.into_iter().flatten()).join(", "))
    }
}

/// One owner's app: two pods that both run `train.py` are two.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AppId {
    pub name: Arc<str>,
    pub owner: Owner,
}

impl AppId {
    pub fn new(name: &str, owner: &Owner) -> Self {
        Self { name: name.into(), owner: owner.clone() }
    }
}

impl From<&str> for AppId {
    fn from(name: &str) -> Self {
        Self::new(name, &NO_OWNER)
    }
}

impl From<String> for AppId {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.owner.is_known() { write!(out, "{} ({})", self.name, self.owner) } else { out.write_str(&self.name) }
    }
}

/// Values that an app's labels must have. The default chooses every app.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<(&'static str, String)>);

/// Chooses those that lack a label of [`Owner::LABELS`]. No pod, container or job can have this name.
const LACKING: &str = "-";

impl Selector {
    /// From a URL's query. An empty value, as from a dashboard with nothing chosen, chooses all.
    pub fn from_query(query: &str) -> Self {
        let first = |label| {
            let (_, value) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == label)?;
            (!value.is_empty()).then(|| (label, value.into_owned()))
        };
        Self(["app"].into_iter().chain(Owner::LABELS).filter_map(first).collect())
    }

    pub fn named(app: &str) -> Self {
        Self(vec![("app", app.into())])
    }

    /// The shortest that has all the labels of `app`, and chooses no other of `all`.
    pub fn only(app: &AppId, all: &[AppId]) -> Self {
        let mut selector = Self::named(&app.name);
        selector.0.extend(app.owner.labels().map(|(label, value)| (label, value.into())));
        for (index, label) in Owner::LABELS.into_iter().enumerate() {
            let differs = |other: &AppId| other.owner.values()[index] != app.owner.values()[index];
            if all.iter().any(|other| differs(other) && selector.matches(&other.name, &other.owner)) {
                selector.0.push((label, LACKING.into()));
            }
        }
        selector
    }

    pub fn matches(&self, name: &str, owner: &Owner) -> bool {
        self.0.iter().all(|(label, wanted)| match *label {
            "app" => name == wanted,
            _ => owner.labels().find(|(own, _)| own == label).map_or(LACKING, |(_, value)| value) == wanted,
        })
    }

    pub fn chooses_all(&self) -> bool {
        self.0.is_empty()
    }

    /// With its `?`.
    pub fn query(&self) -> String {
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish())
    }
}

/// `train.py, pod trainer-0`
impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let given = self.0.iter().filter(|(label, value)| *label == "app" || value != LACKING);
        let words =
            given.map(|(label, value)| if *label == "app" { value.clone() } else { format!("{label} {value}") });
        out.write_str(&Vec::from_iter(words).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::{AppId, Owner, Selector};

    #[test]
    fn each_apps_link_chooses_it_alone() {
        let owners = [["", "", "", ""], ["ml", "a&b", "main", ""], ["ml", "a&b", "main", "7"], ["", "", "", "7"]];
        let all = owners.map(|owner| AppId::new("train.py", &Owner::from_values(owner)));
        for app in &all {
            let selector = Selector::from_query(&Selector::only(app, &all).query()[1..]);
            assert_eq!(Vec::from_iter(all.iter().filter(|each| selector.matches(&each.name, &each.owner))), [app]);
        }
        assert_eq!(Selector::only(&all[0], &all[..1]).query(), "?app=train.py");
        assert!(Selector::from_query("app=&pod=&other=1").chooses_all());
    }
}
