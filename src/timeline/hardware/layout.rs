//! Where each reading of a source's last sample went. Its next sample is nearly always laid out alike, which
//! spares a large machine thousands of look-ups in each.

use crate::model::Key;

#[derive(Clone, Debug)]
pub struct Layout<Place>(Vec<(Key, Place)>);

impl<Place> Default for Layout<Place> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Place: Copy> Layout<Place> {
    /// To be called for each position in turn. `find` is asked only if another key was here last time.
    pub fn place(&mut self, position: usize, key: &Key, find: impl FnOnce() -> Place) -> Place {
        match self.0.get_mut(position) {
            Some((known, _)) if known.is_same(key) => {}
            Some(slot) => *slot = (key.clone(), find()),
            None => self.0.push((key.clone(), find())),
        }
        self.0[position].1
    }
}
