//! Which of a program's named ranges are its frames.

#[derive(Clone, Debug, Default)]
pub struct FrameRanges {
    /// It overrides the one that the program was started with.
    wanted: Option<String>,
    began_at: Option<u64>,
    /// The latest frame's end, once it has come.
    pub ended_at: Option<u64>,
}

impl FrameRanges {
    pub fn new(wanted: Option<&str>) -> Self {
        Self { wanted: wanted.map(String::from), ..Self::default() }
    }

    /// The prefix by which this range begins a frame, if it does. One that lies in a frame's range is a part of it.
    pub fn begin<'a>(&'a mut self, at: u64, name: &'a str, chosen: u32, shared: u32) -> Option<&'a str> {
        let prefix = self.wanted.as_deref().or(name.get(..chosen as usize))?;
        (name.starts_with(prefix) && prefix.len() > shared as usize).then(|| {
            (self.began_at, self.ended_at) = (Some(at), None);
            prefix
        })
    }

    pub fn end(&mut self, at: u64, began_at: u64) {
        if self.began_at == Some(began_at) {
            self.ended_at = Some(at);
        }
    }
}
