//! Compression of responses.

use flate2::{Compress, CompressError, Compression, FlushCompress, Status};

/// Keeps its tables between scrapes, as making them costs more than compressing a small one.
#[derive(Default)]
pub struct Gzip(Option<Compress>);

impl Gzip {
    pub fn compress(&mut self, plain: &[u8]) -> Result<Vec<u8>, CompressError> {
        const WINDOW_BITS: u8 = 15;
        let state = self.0.get_or_insert_with(|| Compress::new_gzip(Compression::fast(), WINDOW_BITS));
        state.reset();
        let mut packed = Vec::new();
        loop {
            packed.reserve(plain.len() / 6 + 64);
            let rest = &plain[state.total_in() as usize..];
            if state.compress_vec(rest, &mut packed, FlushCompress::Finish)? == Status::StreamEnd {
                return Ok(packed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    #[test]
    fn one_state_packs_many_bodies() {
        let mut gzip = super::Gzip::default();
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = (0..200_000).map(|_| random.u8(..)).collect();
        for plain in [&b"accel_up 1\n".repeat(1000)[..], &noise, b""] {
            let mut unpacked = Vec::new();
            flate2::read::GzDecoder::new(&gzip.compress(plain).unwrap()[..]).read_to_end(&mut unpacked).unwrap();
            assert_eq!(unpacked, plain);
        }
    }
}
