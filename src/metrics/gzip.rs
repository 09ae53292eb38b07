//! Builds a gzip stream from independently compressed segments, so that the next scrape can copy the segments whose
//! samples have not changed, without encoding or compressing them again.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use flate2::{Compress, Compression, Crc, FlushCompress};

use super::encoder::ExpositionOutput;

/// A low level, because every scrape after a state change pays for compression.
const COMPRESSION_LEVEL: u32 = 2;
/// Deflate, no flags, no time, unknown operating system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty deflate block with the final bit set.
const FINAL_BLOCK: [u8; 2] = [0x03, 0x00];
/// Text that is not reusable is compressed once this many bytes are pending.
const MAX_PENDING_BYTES: usize = 16 * 1024;
/// The output space added for each call of the compressor.
const OUTPUT_STEP_BYTES: usize = 4 * 1024;

/// A complete gzip stream, and the location of its reusable segments. It holds no plain text.
#[derive(Default)]
pub struct SegmentedGzip {
    pub bytes: Bytes,
    /// By the hash of their samples.
    segments: HashMap<u64, Segment>,
    /// Randomly keyed, so that no choice of indexer names can cause a collision.
    hasher: RandomState,
}

struct Segment {
    range: Range<usize>,
    /// Of the plain text.
    checksum: Crc,
}

pub struct GzipBuilder {
    previous: SegmentedGzip,
    bytes: Vec<u8>,
    segments: HashMap<u64, Segment>,
    checksum: Crc,
    pending_text: Vec<u8>,
    compressor: Compress,
}

impl GzipBuilder {
    pub fn new(previous: SegmentedGzip) -> Self {
        let mut bytes = Vec::with_capacity(previous.bytes.len() + 2 * OUTPUT_STEP_BYTES);
        bytes.extend(GZIP_HEADER);
        Self {
            bytes,
            segments: HashMap::with_capacity(previous.segments.len()),
            previous,
            checksum: Crc::new(),
            pending_text: Vec::new(),
            compressor: Compress::new(Compression::new(COMPRESSION_LEVEL), false),
        }
    }

    pub fn finish(mut self) -> io::Result<SegmentedGzip> {
        self.flush()?;
        self.bytes.extend(FINAL_BLOCK);
        self.bytes.extend(self.checksum.sum().to_le_bytes());
        self.bytes.extend(self.checksum.amount().to_le_bytes());
        Ok(SegmentedGzip {
            bytes: self.bytes.into_boxed_slice().into(),
            segments: self.segments,
            hasher: self.previous.hasher,
        })
    }

    /// Appends deflate blocks that refer to no earlier text and end on a byte boundary. Returns the checksum of `text`.
    fn compress_segment(&mut self, text: &[u8]) -> io::Result<Crc> {
        self.compressor.reset();
        loop {
            let start = self.bytes.len();
            self.bytes.resize(start + OUTPUT_STEP_BYTES, 0);
            let input = &text[self.compressor.total_in() as usize..];
            let output_before = self.compressor.total_out();
            self.compressor
                .compress(input, &mut self.bytes[start..], FlushCompress::Sync)?;
            let written = (self.compressor.total_out() - output_before) as usize;
            self.bytes.truncate(start + written);
            // The flush is complete once the compressor leaves output space unused.
            if written < OUTPUT_STEP_BYTES {
                break;
            }
        }
        let mut checksum = Crc::new();
        checksum.update(text);
        Ok(checksum)
    }
}

impl Write for GzipBuilder {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.pending_text.extend_from_slice(text);
        if self.pending_text.len() >= MAX_PENDING_BYTES {
            self.flush()?;
        }
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.pending_text.is_empty() {
            let text = std::mem::take(&mut self.pending_text);
            let checksum = self.compress_segment(&text)?;
            self.checksum.combine(&checksum);
        }
        Ok(())
    }
}

impl ExpositionOutput for GzipBuilder {
    fn write_reusable(
        &mut self,
        content: &[u8],
        encode_text: &mut dyn FnMut() -> io::Result<String>,
    ) -> io::Result<()> {
        self.flush()?;
        let key = self.previous.hasher.hash_one(content);
        let start = self.bytes.len();
        let checksum = match self.previous.segments.remove(&key) {
            Some(segment) => {
                self.bytes
                    .extend_from_slice(&self.previous.bytes[segment.range]);
                segment.checksum
            }
            None => self.compress_segment(encode_text()?.as_bytes())?,
        };
        self.checksum.combine(&checksum);
        let range = start..self.bytes.len();
        self.segments.insert(key, Segment { range, checksum });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::read::GzDecoder;

    use super::*;
    use crate::metrics::encoder::ExpositionWriter;

    fn write_samples(output: &mut impl ExpositionOutput, values: &[f64]) {
        let mut writer = ExpositionWriter::new(output);
        for (name, values) in [("a", values), ("small", &[1.0]), ("b", values)] {
            let result = writer.write_gauge(name, "Help.", |samples| {
                for (index, &value) in values.iter().enumerate() {
                    samples.add(&[("indexer", &format!("\"{index}\"\n"))], Some(value));
                }
            });
            result.unwrap();
        }
    }

    /// The decoder verifies the checksum and the length.
    fn decompress_stream(gzip: &SegmentedGzip) -> Vec<u8> {
        let mut text = Vec::new();
        GzDecoder::new(&gzip.bytes[..])
            .read_to_end(&mut text)
            .unwrap();
        text
    }

    #[test]
    fn stream_equals_plain_text_after_random_changes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut values = vec![0.0; 500];
        let mut gzip = SegmentedGzip::default();
        for _ in 0..100 {
            let index = rng.usize(..values.len());
            match rng.u8(..4) {
                0 => values.push(rng.f64()),
                1 => values[index] = f64::NAN,
                2 => values[index] = rng.f64(),
                _ => {}
            }
            let mut builder = GzipBuilder::new(gzip);
            write_samples(&mut builder, &values);
            gzip = builder.finish().unwrap();

            let mut expected = Vec::new();
            write_samples(&mut expected, &values);
            assert!(decompress_stream(&gzip) == expected);
        }
    }

    #[test]
    fn unchanged_segment_is_not_encoded_again() {
        // Incompressible, and longer than one output step.
        let mut rng = fastrand::Rng::with_seed(1);
        let text: String = (0..50_000).map(|_| rng.alphanumeric()).collect();
        let mut gzip = SegmentedGzip::default();
        let mut encode_count = 0;
        for content in [b"a", b"a", b"b"] {
            let mut builder = GzipBuilder::new(gzip);
            let mut encode_text = || {
                encode_count += 1;
                Ok(text.clone())
            };
            builder.write_reusable(content, &mut encode_text).unwrap();
            gzip = builder.finish().unwrap();
            assert!(decompress_stream(&gzip) == text.as_bytes());
        }
        assert_eq!(encode_count, 2);
    }
}
