//! The shape of a reading: a quantity, the labels of the thing measured, and a value in its unit.

use std::hash::{BuildHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::units::Unit;
use super::{NO_OWNER, Owner, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The value now.
    Level,
    /// How much was added since the source's last sample.
    Increase,
}

/// A quantity with its unit and label count erased.
#[derive(Debug, PartialEq, Eq)]
pub struct Definition {
    /// Recordings store this, so it never changes.
    pub name: &'static str,
    pub kind: Kind,
    pub labels: &'static [&'static str],
}

/// Something that can be measured in `U`, on things told apart by `N` labels.
pub struct Quantity<U, const N: usize> {
    pub definition: Definition,
    unit: PhantomData<U>,
}

impl<U, const N: usize> Quantity<U, N> {
    pub const fn new(name: &'static str, kind: Kind, labels: &'static [&'static str; N]) -> Self {
        Self { definition: Definition { name, kind, labels }, unit: PhantomData }
    }

    /// Allocates, so a driver does this when it finds a device, and keeps the result.
    pub fn of(&'static self, labels: [&str; N]) -> Signal<U> {
        Signal { key: Key::new(&self.definition, labels.map(Box::from).into(), &NO_OWNER), unit: PhantomData }
    }
}

/// One quantity of one thing, such as the clock of CPU 3.
#[derive(Clone, Debug)]
pub struct Signal<U> {
    key: Key,
    unit: PhantomData<U>,
}

impl<U> Signal<U> {
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// For a signal of an app.
    pub fn owned_by(self, owner: &Owner) -> Self {
        Self { key: self.key.owned_by(owner), ..self }
    }
}

/// A signal with its unit erased; cheap to clone, hash and compare.
#[derive(Clone, Debug)]
pub struct Key(Arc<Identity>);

#[derive(Debug, PartialEq, Eq)]
struct Identity {
    hash: u64,
    definition: &'static Definition,
    labels: Box<[Box<str>]>,
    /// Few signals have one.
    owner: Option<Box<Owner>>,
}

impl Key {
    fn new(definition: &'static Definition, labels: Box<[Box<str>]>, owner: &Owner) -> Self {
        let owner = owner.is_known().then(|| Box::new(owner.clone()));
        let hash = foldhash::fast::FixedState::default().hash_one((definition.name, &labels, &owner));
        Self(Arc::new(Identity { hash, definition, labels, owner }))
    }

    fn owned_by(&self, owner: &Owner) -> Self {
        if self.owner() == owner { self.clone() } else { Self::new(self.0.definition, self.0.labels.clone(), owner) }
    }

    /// From what [`Self::parts`] gave.
    pub fn from_parts(definition: &'static Definition, labels: &[Box<str>]) -> Option<Self> {
        let (own, owner) = labels.split_at_checked(definition.labels.len())?;
        let owner = match owner {
            [] => Owner::default(),
            [namespace, pod, container, job] => Owner::from_values([namespace, pod, container, job]),
            _ => return None,
        };
        Some(Self::new(definition, own.into(), &owner))
    }

    /// The values of its labels, and then of its owner's if it has one.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.labels().iter().map(|label| &**label).chain(self.0.owner.iter().flat_map(|owner| owner.values()))
    }

    pub fn owner(&self) -> &Owner {
        self.0.owner.as_deref().unwrap_or(&NO_OWNER)
    }

    /// Whether the two are clones of one key: the test for equality that touches no memory.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Becomes a clone of `other`, at no cost if it is one.
    pub fn set(&mut self, other: &Self) {
        if !self.is_same(other) {
            *self = other.clone();
        }
    }

    pub fn definition(&self) -> &'static Definition {
        self.0.definition
    }

    pub fn is<U, const N: usize>(&self, quantity: &Quantity<U, N>) -> bool {
        std::ptr::eq(self.0.definition, &quantity.definition)
    }

    pub fn labels(&self) -> &[Box<str>] {
        &self.0.labels
    }

    /// The label values, if this is a signal of `quantity`.
    pub fn labels_as<U, const N: usize>(&self, quantity: &Quantity<U, N>) -> Option<[&str; N]> {
        self.is(quantity).then(|| std::array::from_fn(|index| &*self.0.labels[index]))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.is_same(other) || self.0 == other.0
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub key: Key,
    pub value: f64,
}

/// What a source read in one go.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    /// Beyond `count` lie those of the last sample, whose keys the next ones nearly always share.
    slots: Vec<Reading>,
    count: usize,
}

impl PartialEq for Readings {
    fn eq(&self, other: &Self) -> bool {
        self.as_slice() == other.as_slice()
    }
}

impl Readings {
    /// A value that is `None`, or impossible for its unit, is left out: absent is not zero.
    pub fn put<U: Unit>(&mut self, signal: &Signal<U>, value: impl Into<Option<U>>) {
        if let Some(value) = value.into().filter(|value| value.is_possible()) {
            self.put_number(&signal.key, value.number());
        }
    }

    pub fn put_number(&mut self, key: &Key, value: f64) {
        if !value.is_finite() {
            return;
        }
        match self.slots.get_mut(self.count) {
            Some(slot) => {
                slot.key.set(key);
                slot.value = value;
            }
            None => self.slots.push(Reading { key: key.clone(), value }),
        }
        self.count += 1;
    }

    pub fn as_slice(&self) -> &[Reading] {
        &self.slots[..self.count]
    }

    /// With the signals that `is_pooled` chooses stripped of their owners, and those that are then alike joined by
    /// `join`. `None` if that changes nothing.
    pub fn pooled(&self, is_pooled: impl Fn(&Key) -> bool, join: impl Fn(&Key, f64, f64) -> f64) -> Option<Self> {
        self.as_slice().iter().find(|reading| reading.key.0.owner.is_some() && is_pooled(&reading.key))?;
        let (mut pooled, mut places) = (Self::default(), foldhash::HashMap::default());
        for Reading { key, value } in self.as_slice() {
            let key = if is_pooled(key) { key.owned_by(&NO_OWNER) } else { key.clone() };
            let place = *places.entry(key.clone()).or_insert(pooled.count);
            match pooled.slots.get_mut(place) {
                Some(alike) => alike.value = join(&key, alike.value, *value),
                None => pooled.put_number(&key, *value),
            }
        }
        Some(pooled)
    }

    pub fn clear(&mut self) {
        self.slots.truncate(std::mem::take(&mut self.count));
    }
}

/// All that one source knows at one moment. A signal that the source's last sample had and this one
/// lacks is absent from now on.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub source: Arc<str>,
    pub at: Time,
    /// How long the source took to read.
    pub took: Duration,
    /// How long the readings hold if no further sample comes.
    pub valid_for: Duration,
    pub success: bool,
    pub readings: Readings,
}

impl Sample {
    /// The last sample of a source that has gone, as opposed to one that has failed.
    pub fn stale_marker(source: Arc<str>, at: Time) -> Self {
        let (took, valid_for, readings) = Default::default();
        Self { source, at, took, valid_for, success: true, readings }
    }

    pub fn is_stale_marker(&self) -> bool {
        self.valid_for.is_zero() && self.readings.count == 0
    }
}
