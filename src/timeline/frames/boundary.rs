//! What ends one frame and begins the next.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Boundary {
    Mark,
    Present,
    /// By any of these.
    Launches(Vec<Marker>),
}

/// A frame begins at every `launches`-th launch of `operation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub operation: u32,
    pub launches: u32,
}

impl Boundary {
    pub fn marker(&self, operation: u32) -> Option<Marker> {
        let Self::Launches(markers) = self else { return None };
        markers.iter().copied().find(|marker| marker.operation == operation)
    }
}
